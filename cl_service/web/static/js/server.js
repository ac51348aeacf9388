// Requests to our own server. They stay in the page's collection, and fail with a readable message.

export function address(path, query = {}) {
  const { collection } = document.body.dataset;
  return `${path}?${new URLSearchParams({ ...query, collection: query.collection ?? collection })}`;
}

export const pictureOf = (image) => `/api/images/${image.image_id}/picture`;

export async function request(url, options = {}) {
  let response;
  if (options.method && options.method !== "GET") localStorage.written = Date.now();
  try {
    response = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Is it still running?");
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export async function api(method, path, body, query) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(address(`/api${path}`, query), { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** A part of a page, as the server's templates wrote and escaped it. */
export async function part(url, signal) {
  const template = document.createElement("template");
  template.innerHTML = await (await request(url, { signal })).text();
  return template.content;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Back must not show a page as it was before a change, or with its buttons still busy.
addEventListener("pageshow", (event) => event.persisted && localStorage.written > performance.timeOrigin && location.reload());

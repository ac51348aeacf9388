"""Playing a person who teaches."""

from playwright.sync_api import expect

ALL_SEEN = """() => {
    const counts = document.querySelector("#tally").textContent.match(/\\d+/g) ?? [];
    const asked = document.querySelectorAll(".question:not([data-mark=skip])").length;
    return +counts[0] + +counts[1] === asked;
}"""


class Lesson:
    """A person at a session's page, who knows which images are floral dresses."""

    def __init__(self, page, shop, looks=("floral", "dress")):
        self.page = page
        images = shop.service.sql("SELECT image_id, key FROM cl.images ORDER BY 1")
        self.wanted = [row.image_id for row in images if set(looks) <= shop.truth[row.key]]

    def questions(self, after_rounds):
        expect(self.page.locator("#counts")).to_contain_text(f"{after_rounds} round")
        self.page.wait_for_function(ALL_SEEN)
        return self.page.eval_on_selector_all(
            ".question", "all => all.map(one => +one.dataset.image)"
        )

    def click_round(self, number):
        for image_id in set(self.questions(number)) & set(self.wanted):
            self.page.locator(f".question[data-image='{image_id}'] .pick").click()
        self.page.get_by_role("button", name="Next").click()
        self.questions(number + 1)

    def type_round(self, number):
        for image_id in self.questions(number):
            self.page.keyboard.press("y" if image_id in self.wanted else "n")
        self.page.keyboard.press("Enter")
        self.questions(number + 1)

    def save(self, name):
        self.page.locator("#save").click()
        self.page.get_by_label("Name").fill(name)
        self.page.keyboard.press("Enter")

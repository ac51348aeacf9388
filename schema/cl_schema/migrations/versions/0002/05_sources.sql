-- A file that was read both with and without keys counted as two sources.
UPDATE cl_store.images i SET source_id = latest.source_id
FROM cl_store.sources s JOIN cl_store.sources latest USING (collection_id, origin)
WHERE i.source_id = s.source_id AND latest.source_id > s.source_id;
DELETE FROM cl_store.sources s USING cl_store.sources latest
WHERE (latest.collection_id, latest.origin) = (s.collection_id, s.origin) AND latest.source_id > s.source_id;

ALTER TABLE cl_store.sources
    ADD UNIQUE (collection_id, origin),
    ADD COLUMN options jsonb,
    ADD COLUMN settings jsonb DEFAULT '{}' NOT NULL,
    ADD COLUMN keeps_keys boolean DEFAULT false NOT NULL,
    ADD COLUMN vectors_digest bytea,
    ADD COLUMN named_at timestamptz DEFAULT now() NOT NULL;
UPDATE cl_store.sources SET keeps_keys = keyed;

ALTER TABLE cl_store.collections ADD COLUMN next_encoder jsonb;
CREATE TABLE cl_store.next_embeddings (
    image_id bigint PRIMARY KEY,
    collection_id integer NOT NULL,
    encoder text NOT NULL,
    outcome jsonb,
    appearance halfvec,
    embedding halfvec
);
CREATE TABLE cl_store.paused_collections (
    collection_id integer NOT NULL REFERENCES cl_store.collections ON DELETE CASCADE,
    source_id integer NOT NULL REFERENCES cl_store.collections ON DELETE CASCADE,
    PRIMARY KEY (collection_id, source_id)
);

-- Passwords and signatures stay only in `path`, which readers cannot see.
CREATE FUNCTION pg_temp.cleaned(given text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    IF strpos(given, '://') = 0 THEN
        RETURN given;
    END IF;
    given := regexp_replace(given, $re$://[^/?#\s"]*@$re$, '://', 'g');
    given := regexp_replace(given, $re$(?i)&(?:amp;)?(?:[\w.~-]*(?:signature|token|secret|passw|credential|expire|hmac|session|accessid|policy|accesskey|access[_-]key|apikey|api[_-]key|auth[_-]key|authkey|key-pair|keyname)[\w.~-]*|x-(?:amz|goog|oss|ms)-[\w-]*|_nc_\w*|[\w-]*[_-](?:sig|sign|auth)|sig|sign|auth|authorization|key|rlkey|pass|pwd|pw|jwt|hash|exp|verify|hdnts|hdnea|oh|oe|s|s[eiprstv]|s[ir]p|spr|srt|ss|sk[eostv]|sk[ot]id)=[^&#\s"'<>\\]*$re$, '', 'g');
    given := regexp_replace(given, $re$(?i)\?(?:[\w.~-]*(?:signature|token|secret|passw|credential|expire|hmac|session|accessid|policy|accesskey|access[_-]key|apikey|api[_-]key|auth[_-]key|authkey|key-pair|keyname)[\w.~-]*|x-(?:amz|goog|oss|ms)-[\w-]*|_nc_\w*|[\w-]*[_-](?:sig|sign|auth)|sig|sign|auth|authorization|key|rlkey|pass|pwd|pw|jwt|hash|exp|verify|hdnts|hdnea|oh|oe|s|s[eiprstv]|s[ir]p|spr|srt|ss|sk[eostv]|sk[ot]id)=[^&#\s"'<>\\]*&$re$, '?', 'g');
    given := regexp_replace(given, $re$(?i)\?(?:[\w.~-]*(?:signature|token|secret|passw|credential|expire|hmac|session|accessid|policy|accesskey|access[_-]key|apikey|api[_-]key|auth[_-]key|authkey|key-pair|keyname)[\w.~-]*|x-(?:amz|goog|oss|ms)-[\w-]*|_nc_\w*|[\w-]*[_-](?:sig|sign|auth)|sig|sign|auth|authorization|key|rlkey|pass|pwd|pw|jwt|hash|exp|verify|hdnts|hdnea|oh|oe|s|s[eiprstv]|s[ir]p|spr|srt|ss|sk[eostv]|sk[ot]id)=[^&#\s"'<>\\]*$re$, '', 'g');
    RETURN given;
END
$$;
UPDATE cl_store.images
SET key = pg_temp.cleaned(key), name = pg_temp.cleaned(name), caption = pg_temp.cleaned(caption),
    attributes = pg_temp.cleaned(attributes::text)::jsonb
WHERE strpos(concat(key, name, caption, attributes), '://') > 0
  AND concat_ws(' ', key, name, caption, attributes) <> pg_temp.cleaned(concat_ws(' ', key, name, caption, attributes));
UPDATE cl_store.embeddings SET key = pg_temp.cleaned(key)
WHERE strpos(key, '://') > 0 AND key <> pg_temp.cleaned(key);
DROP FUNCTION pg_temp.cleaned;

-- Keys that differed only in their signatures are now one item, which has one leading match.
UPDATE cl_store.matches m SET leads = false
FROM (SELECT image_id, concept_id, row_number() OVER (
          PARTITION BY collection_id, key, concept_id ORDER BY score DESC, image_id) AS place
      FROM cl_store.images JOIN cl_store.matches USING (image_id, collection_id)
      WHERE leads AND strpos(key, '://') > 0) ranked
WHERE (m.image_id, m.concept_id) = (ranked.image_id, ranked.concept_id) AND ranked.place > 1;

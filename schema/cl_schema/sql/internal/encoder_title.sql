CREATE OR REPLACE FUNCTION cl_store.encoder_title(encoder jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN format('%s (%s dimensions%s)', encoder ->> 'name', encoder ->> 'dimensions',
              ', revision ' || left(encoder ->> 'revision', 8));

-- The prompt under which a text's vector is stored, as `cl_service.workflows.encoders` words it.
CREATE OR REPLACE FUNCTION cl_store.prompt(words text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 'a photo of ' || regexp_replace(
    regexp_replace(rtrim(words, '. '), '^(?!(a|an|the) )', 'a '), '^a photo of ', '') || '.';

-- The concept that answers to these words, or to another form of the last: `striped` for `stripe`.
CREATE OR REPLACE FUNCTION cl_store.concept_for_words(
    words text, in_collection integer, OUT concept text, OUT visual boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    bare text := btrim(words, '()');
    forms text[] := ARRAY[
        words, bare, regexp_replace(bare, '(...)(ed|ing)$', '\1e'), regexp_replace(bare, '(...)(ed|ing)$', '\1'),
        regexp_replace(bare, '(..(.))\2(ed|ing)$', '\1'), regexp_replace(bare, '(...[^e])e?s$', '\1ed'),
        replace(bare, ' ', '-'), regexp_replace(bare, '^([^a]) ', '\1')];
BEGIN
    IF bare NOT LIKE '% %' THEN  -- It reads many names, which is too slow for every run of words.
        forms := forms || cl_store.known_name(bare, in_collection);
    END IF;
    SELECT CASE WHEN n.detector IS NULL THEN c.name ELSE n.name END, c.visual INTO concept, visual
    FROM cl_store.answering_concepts c
    JOIN cl_store.concept_names n ON (n.collection_id, n.concept_id) = (c.source_id, c.concept_id)
    WHERE c.collection_id = in_collection AND n.name = ANY (forms)
    ORDER BY array_position(forms, n.name), c.source_id <> in_collection, c.source_id LIMIT 1;
END
$$;

-- What a search asks for: a row for each of its terms, in order. Terms joined by `or` share a `clause`.
-- A term with a `prompt` is better served by that text's vector than by its `concept`, if it has one.
CREATE OR REPLACE FUNCTION cl_store.search_terms(query text, in_collection integer)
RETURNS TABLE (words text, concept text, clause integer, negated boolean, prompt text)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    articles constant text[] := '{a,an,the}';
    joiners constant text[] := '{and,&,but,with,in,for}';
    grammar constant text[] := '{
        of,on,at,to,by,from,into,onto,over,under,above,below,behind,beside,between,near,next,inside,outside,
        through,across,along,around,against,up,down,out,off,as,while,is,are,was,were,be,being,has,have,having,
        it,its,his,her,their,this,that,these,those,there,who,which,some,several,many,very,other,each,-}';
    longest_name constant integer := 6;
    has_text boolean := (SELECT encoder @> '{"has_text": true}' FROM cl_store.collections
                         WHERE collection_id = in_collection);
    spaced text := regexp_replace(
        regexp_replace(query, '[\u001c-\u001f\u0085\u1680\u2028\u2029]', ' ', 'g'), '([,;])(?=\D)', '\1 ', 'g');
    tokens text[] := string_to_array(
        regexp_replace(cl_store.fold(spaced), '^(an? )?(photo|picture|image)s? of ', ''), ' ');
    place integer := 1;
    width integer;
    word text;
    named record;
    negator text;  -- That which governs the next term.
    pending boolean := false;  -- It has governed none yet, as in `not on a`.
    alternative boolean := false;
    sentence boolean := false;
    joined boolean := false;
    wanted text[] := '{}';  -- The tokens that are not negated,
    ending integer := 0;  -- and how many of them lead up to the last term.
    terms jsonb := '[]';
BEGIN
    IF coalesce(cardinality(tokens), 0) = 0 OR length(query) > 1000 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'Search for 1 to 1,000 characters of text.';
    END IF;
    clause := 0;
    WHILE place <= cardinality(tokens) LOOP
        -- The longest name wins, but `red or blue shirt` and `not red shirt` still ask for a shirt.
        FOR most IN REVERSE CASE WHEN alternative OR (negator = 'not' AND ending = 0) THEN 1
                                 ELSE least(longest_name, cardinality(tokens) - place + 1) END..1 LOOP
            width := most;
            words := btrim(array_to_string(tokens[place : place + width - 1], ' '), ',.;:!?"''“”');
            named := cl_store.concept_for_words(words, in_collection);
            EXIT WHEN named.visual OR (named.concept IS NOT NULL AND width = cardinality(tokens));
        END LOOP;
        word := CASE WHEN width = 1 THEN btrim(words, '()') END;

        IF word IN ('not', 'without', 'no', 'except') THEN
            negator := word;
            pending := true;
        ELSIF word IN ('or', 'nor') AND negated THEN
            negator := coalesce(negator, 'not');
        ELSIF word = 'or' THEN
            alternative := clause > 0;
            wanted := wanted || tokens[place];
        ELSIF negator IS NOT NULL AND word = ANY (articles || '{and,any}') THEN
            NULL;
        ELSIF word = ANY (articles || joiners || grammar || ''::text) THEN
            IF NOT pending THEN
                negator := NULL;
                joined := true;
                sentence := sentence OR word = ANY (grammar) OR (word = ANY (articles) AND place > 1);
                wanted := wanted || tokens[place];
            END IF;
        ELSE
            concept := named.concept;
            IF concept IS NULL AND NOT has_text THEN  -- It may be a typing mistake.
                SELECT f.concept INTO concept FROM cl_store.collections c, cl.find_concepts(words, 1, c.name) f
                WHERE c.collection_id = in_collection AND f.similarity >= 0.6;
            END IF;
            IF words LIKE '%___ing' AND concept IS DISTINCT FROM words AND clause > 0 AND NOT pending THEN
                sentence := true;  -- A verb, which also ends `without a hat`.
                negator := NULL;
            END IF;
            negated := negator IS NOT NULL;
            clause := clause + (NOT alternative)::integer;
            terms := terms || jsonb_build_object(
                'words', words, 'concept', concept, 'clause', clause, 'negated', negated, 'seen', named.visual);
            IF NOT negated THEN
                wanted := wanted || tokens[place : place + width - 1];
                ending := cardinality(wanted);
            END IF;
            alternative := false;
            pending := false;
            IF negator = 'not' OR tokens[place + width - 1] ~ '[,;.]$' THEN
                negator := NULL;
            END IF;
        END IF;
        place := place + width;
    END LOOP;

    IF clause = 0 THEN
        words := array_to_string(tokens, ' ');
        RETURN QUERY SELECT words, (cl_store.concept_for_words(words, in_collection)).concept, 1, false,
                            CASE WHEN has_text THEN cl_store.prompt(words) END;
    END IF;
    -- Concepts know nothing of how things relate, so a sentence goes to the text side whole.
    sentence := sentence OR (joined AND ending > 0 AND jsonb_array_length(terms) > 3);
    RETURN QUERY
    SELECT t.words, t.concept, t.clause, t.negated,
           CASE WHEN has_text AND (t.seen IS NOT TRUE OR (sentence AND NOT t.negated)) THEN cl_store.prompt(
               CASE WHEN t.negated THEN t.words WHEN terms @> '[{"negated": true}]'
                    THEN array_to_string(wanted[:ending], ' ') ELSE array_to_string(tokens, ' ') END) END
    FROM jsonb_to_recordset(terms) t (words text, concept text, clause integer, negated boolean, seen boolean);
END
$$;

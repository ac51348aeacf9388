-- The fields of `dependents.Dependent`, for each row of `object`.
SELECT kind || ' ' || identity AS name,
       CASE kind
           WHEN 'index' THEN starts_with(identity, 'cl_store.embeddings_hnsw_')
           WHEN 'default value' THEN starts_with(identity, 'for cl_store.')
           ELSE schema IS NOT DISTINCT FROM 'cl_store'
       END AS internal,
       CASE kind
           WHEN 'table constraint' THEN (
               SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
               FROM pg_constraint WHERE oid = objid)
           ELSE format('DROP %s %s', replace(kind, ' object', ''), identity)
       END AS removal,
       CASE kind
           WHEN 'view' THEN format('CREATE OR REPLACE VIEW %s %s AS %s', identity, options, pg_get_viewdef(objid))
           WHEN 'materialized view' THEN format(
               'CREATE MATERIALIZED VIEW %s %s AS %s WITH NO DATA', identity, options, rtrim(pg_get_viewdef(objid), ';'))
           WHEN 'index' THEN pg_get_indexdef(objid)
           WHEN 'function' THEN pg_get_functiondef(objid)
           WHEN 'procedure' THEN pg_get_functiondef(objid)
           WHEN 'trigger' THEN pg_get_triggerdef(objid)
           WHEN 'rule' THEN pg_get_ruledef(objid)
           WHEN 'statistics object' THEN pg_get_statisticsobjdef(objid)
           WHEN 'table constraint' THEN (
               SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
               FROM pg_constraint WHERE oid = objid)
           WHEN 'default value' THEN (
               SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname, pg_get_expr(adbin, adrelid))
               FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE oid = objid)
           WHEN 'policy' THEN (
               SELECT concat_ws(' ', 'CREATE POLICY', identity, 'AS', p.permissive, 'FOR', p.cmd, 'TO',
                                (SELECT string_agg(quote_ident(role), ', ') FROM unnest(p.roles) role),
                                'USING (' || p.qual || ')', 'WITH CHECK (' || p.with_check || ')')
               FROM pg_policies p WHERE format('%I on %I.%I', policyname, schemaname, tablename) = identity)
           WHEN 'default acl' THEN (
               SELECT string_agg(format(
                   'ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %s GRANT %s ON %s TO %s%s',
                   defaclrole::regrole, defaclnamespace::regnamespace, privilege_type,
                   replace(split_part(identity, ' ', -1), 'relations', 'tables'),
                   CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                   CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '; ')
               FROM pg_default_acl, aclexplode(defaclacl) WHERE oid = objid)
       END AS definition,
       array_remove(ARRAY[
           -- A sequence follows its table's owner.
           CASE WHEN kind <> 'sequence' AND acl IS NOT NULL
                THEN format('ALTER %s %s OWNER TO %s', kind, identity, owner::regrole) END,
           CASE WHEN c.relrowsecurity THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', identity) END,
           CASE WHEN c.relforcerowsecurity THEN format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', identity) END,
           (SELECT format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname)
            FROM pg_trigger WHERE tableoid = classid AND oid = objid AND tgenabled = 'D')], NULL)
       || coalesce(granted.grants, '{}')
       || ARRAY(
           SELECT format('COMMENT ON %s IS %L',
                         CASE WHEN d.objsubid > 0 THEN 'column' ELSE regexp_replace(kind, '^table | object$', '') END
                         || ' ' || (pg_identify_object(classid, objid, d.objsubid)).identity, description)
           FROM pg_description d
           WHERE classoid = classid AND objoid = objid AND (d.objsubid = o.objsubid OR c.relkind IN ('v', 'm'))
           ORDER BY 1) AS settings,
       coalesce(granted.revocations, '{}') AS revocations,
       CASE WHEN c.relkind = 'm' AND c.relispopulated THEN 'REFRESH MATERIALIZED VIEW ' || identity END AS refresh
FROM object o
LEFT JOIN pg_class c ON c.tableoid = classid AND c.oid = objid AND objsubid = 0
LEFT JOIN pg_proc f ON f.tableoid = classid AND f.oid = objid
LEFT JOIN pg_namespace n ON n.tableoid = classid AND n.oid = objid,
LATERAL (
    SELECT coalesce(relowner, proowner, nspowner) AS owner,
           CASE WHEN relkind = 'S' THEN coalesce(relacl, acldefault('s', relowner))
                WHEN relkind IN ('r', 'p', 'v', 'm') THEN coalesce(relacl, acldefault('r', relowner))
                ELSE coalesce(proacl, acldefault('f', proowner), nspacl, acldefault('n', nspowner)) END AS acl,
           CASE WHEN c.oid IS NOT NULL THEN 'TABLE ' WHEN f.oid IS NOT NULL THEN 'ROUTINE ' ELSE 'SCHEMA ' END
           || identity AS target,
           (SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')'
            FROM pg_options_to_table(reloptions)) AS options) facts,
LATERAL (
    SELECT array_agg(DISTINCT format('GRANT %s %s ON %s TO %s%s', privilege_type, columns, target, role,
                                     CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)) AS grants,
           array_agg(DISTINCT format('REVOKE ALL ON %s FROM %s', target, role)) AS revocations
    FROM (SELECT acl, NULL UNION ALL
          SELECT attacl, format('(%I)', attname) FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped
         ) lists (items, columns),
         aclexplode(items),
         LATERAL (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role) spelt) granted
ORDER BY objid, objsubid

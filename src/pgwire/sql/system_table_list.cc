#include "pgwire/sql/system_table_list.h"

#include <map>

namespace lakana::pgwire {

const SystemTable* FindSystemTable(std::string_view name) {
  using enum RowSource;
  constexpr std::string_view kNames = "spelling text = _spelling; oid = _oid; name text = _name";
  // The tables named `pg_lakana_...` serve the functions and casts of functions.cc.
  static const std::map<std::string_view, SystemTable> kTables = {
      {"pg_am", {kSession, "oid = 2; amname text = 'heap'; amhandler text; amtype text = 't'"}},
      {"pg_attribute",
       {kColumns,
        "attrelid = _oid; attname text = _name; atttypid = _type; attstattarget int = -1; attlen "
        "int2 = _size; attnum int2 = _number; attndims int = _is_array; attcacheoff int = -1; "
        "atttypmod int = _modifier; attbyval bool = false; attalign text = 'i'; attstorage text ="
        " 'p'; attcompression text = ''; attnotnull bool = false; atthasdef bool = false; "
        "atthasmissing bool = false; attidentity text = ''; attgenerated text = ''; attisdropped "
        "bool = false; attislocal bool = true; attinhcount int = 0; attcollation = 0; attacl "
        "text[]; attoptions text[]; attfdwoptions text[]"}},
      {"pg_class",
       {kRelations,
        "oid = _oid; relname text = _table; relnamespace = _schema_oid; reltype = 0; reloftype = "
        "0; relowner = 10; relam = if(_is_view, 0, 2); relfilenode = 0; reltablespace = 0; "
        "relpages int = 0; reltuples real = -1; relallvisible int = 0; reltoastrelid = 0; "
        "relhasindex bool = false; relisshared bool = false; relpersistence text = 'p'; relkind "
        "text = if(_is_view, 'v', 'r'); relnatts int2; relchecks int2 = 0; relhasrules bool = "
        "false; relhastriggers bool = false; relhassubclass bool = false; relrowsecurity bool = "
        "false; relforcerowsecurity bool = false; relispopulated bool = true; relreplident text ="
        " 'd'; relispartition bool = false; relacl text[]; reloptions text[]; relpartbound text"}},
      {"pg_database",
       {kSession,
        "oid = 5; datname text = _database; datdba = 10; encoding int = 6; datlocprovider text = "
        "'c'; datistemplate bool = false; datallowconn bool = true; datconnlimit int = -1; "
        "dattablespace = 0; datcollate text = 'C'; datctype text = 'C'; daticulocale text; datacl"
        " text[]"}},
      {"pg_description",
       {kDescriptions,
        "objoid = _oid; classoid = 1259; objsubid int = _number; description text = _comment"}},
      {"pg_namespace",
       {kSchemas, "oid = _oid; nspname text = _schema; nspowner = 10; nspacl text[]"}},
      {"pg_roles",
       {kSession,
        "oid = 10; rolname text = 'lakana'; rolsuper bool = false; rolinherit bool = false; "
        "rolcreaterole bool = false; rolcreatedb bool = false; rolcanlogin bool = false; "
        "rolreplication bool = false; rolbypassrls bool = false; rolconnlimit int = -1; "
        "rolpassword text; rolvaliduntil timestamptz; rolconfig text[]"}},
      {"pg_settings",
       {kSettings,
        "name text = _name; setting text = _value; unit text; category text; short_desc text; "
        "context text = 'user'; vartype text = 'string'; source text = 'default'"}},
      {"pg_tables",
       {kRelations,
        "schemaname text = _schema; tablename text = _table; tableowner text = 'lakana'; "
        "tablespace text; hasindexes bool = false; hasrules bool = false; hastriggers bool = "
        "false; rowsecurity bool = false",
        "NOT _is_view"}},
      {"pg_type",
       {kTypes,
        "oid = _oid; typname text = _name; typnamespace = 11; typowner = 10; typlen int2 = _size;"
        " typbyval bool = _size BETWEEN 1 AND 8; typtype text = 'b'; typcategory text = "
        "_category; typispreferred bool = false; typisdefined bool = true; typdelim text = ','; "
        "typrelid = 0; typelem = _element; typarray = _array; typinput text = if(_element = 0, "
        "_name || 'in', 'array_in'); typoutput text = if(_element = 0, _name || 'out', "
        "'array_out'); typreceive text = if(_element = 0, _name || 'recv', 'array_recv'); typsend"
        " text = if(_element = 0, _name || 'send', 'array_send'); typalign text = 'i'; typstorage"
        " text = 'p'; typnotnull bool = false; typbasetype = 0; typtypmod int = -1; typndims int "
        "= 0; typcollation = 0; typdefault text; typacl text[]"}},
      {"pg_user",
       {kSession,
        "usename text = _user; usesysid = 11; usecreatedb bool = false; usesuper bool = false; "
        "userepl bool = false; usebypassrls bool = false; passwd text; valuntil timestamptz; "
        "useconfig text[]"}},
      {"pg_views",
       {kViews,
        "schemaname text = _schema; viewname text = _table; viewowner text = 'lakana'; definition"
        " text = _definition"}},
      {"information_schema.schemata",
       {kSchemas,
        "catalog_name text = _database; schema_name text = _schema; schema_owner text = 'lakana'"}},
      {"information_schema.tables",
       {kRelations,
        "table_catalog text = _database; table_schema text = _schema; table_name text = _table; "
        "table_type text = if(_is_view, 'VIEW', 'BASE TABLE'); is_insertable_into text = 'NO'; "
        "is_typed text = 'NO'; table_comment text = _comment"}},
      {"information_schema.views",
       {kViews,
        "table_catalog text = _database; table_schema text = _schema; table_name text = _table; "
        "view_definition text = _definition; check_option text = 'NONE'; is_updatable text = "
        "'NO'; is_insertable_into text = 'NO'"}},
      {"information_schema.columns",
       {kColumns,
        "table_catalog text = _database; table_schema text = _schema; table_name text = _table; "
        "column_name text = _name; ordinal_position int = _number; column_default text; "
        "is_nullable text = 'YES'; data_type text = if(_is_array, 'ARRAY', _sql_name); "
        "character_maximum_length int; character_octet_length int; numeric_precision int = "
        "if(_type = 1700, nullif(_precision, 0), MAP {21: 16, 23: 32, 20: 64, 700: 24, 701: "
        "53}[_type]); numeric_precision_radix int = CASE WHEN _type = 1700 THEN 10 WHEN _type IN "
        "(20, 21, 23, 700, 701) THEN 2 END; numeric_scale int = CASE WHEN _type IN (20, 21, 23, "
        "1700) THEN _scale END; datetime_precision int = CASE WHEN _type = 1082 THEN 0 WHEN _type"
        " IN (1083, 1114, 1184) THEN 6 END; character_set_name text; collation_name text; "
        "domain_catalog text; domain_schema text; domain_name text; udt_catalog text = _database;"
        " udt_schema text = 'pg_catalog'; udt_name text = if(_is_array, '_', '') || _type_name; "
        "is_identity text = 'NO'; identity_generation text; is_generated text = 'NEVER'; "
        "generation_expression text; is_updatable text = 'NO'; column_comment text = _comment"}},
      {"information_schema.character_sets",
       {kSession,
        "character_set_catalog text; character_set_schema text; character_set_name text = 'UTF8'"}},
      {"pg_lakana_tables",
       {kRelations, "oid = _oid; is_on_path bool = _is_on_path; is_readable bool = _is_readable"}},
      {"pg_lakana_views", {kViews, "oid = _oid; definition text = _definition"}},
      {"pg_lakana_keywords",
       {kSession,
        "word text = unnest(['ilike', 'limit', 'offset', 'pivot', 'qualify', 'unpivot'])"}},
      {"pg_lakana_class_names", {kClassNames, kNames}},
      {"pg_lakana_namespace_names", {kSchemaNames, kNames}},
      {"pg_lakana_type_names", {kTypeNames, kNames}},
      {"pg_attrdef", {kNone, "oid; adrelid; adnum int2; adbin text"}},
      {"pg_auth_members", {kNone, "roleid; member; grantor; admin_option bool"}},
      {"pg_collation",
       {kNone, "oid; collname text; collnamespace; collowner; collcollate text; collctype text"}},
      {"pg_constraint",
       {kNone,
        "oid; conname text; connamespace; contype text; condeferrable bool; condeferred bool; "
        "convalidated bool; conislocal bool; connoinherit bool; conrelid; contypid; conindid; "
        "conparentid; confrelid; confupdtype text; confdeltype text; confmatchtype text; conbin "
        "text; conkey int2[]; confkey int2[]"}},
      {"pg_depend",
       {kNone,
        "classid; objid; objsubid int; refclassid; refobjid; refobjsubid int; deptype text"}},
      {"pg_enum", {kNone, "oid; enumtypid; enumsortorder real; enumlabel text"}},
      {"pg_extension", {kNone, "oid; extname text; extowner; extnamespace; extversion text"}},
      {"pg_foreign_server", {kNone, "oid; srvname text; srvowner; srvfdw; srvoptions text[]"}},
      {"pg_foreign_table", {kNone, "ftrelid; ftserver; ftoptions text[]"}},
      {"pg_index",
       {kNone,
        "indexrelid; indrelid; indnatts int2; indnkeyatts int2; indisunique bool; "
        "indnullsnotdistinct bool; indisprimary bool; indisexclusion bool; indimmediate bool; "
        "indisclustered bool; indisvalid bool; indisready bool; indislive bool; indisreplident "
        "bool; indkey int2[]; indcollation oid[]; indclass oid[]; indoption int2[]; indexprs "
        "text; indpred text"}},
      {"pg_indexes",
       {kNone, "schemaname text; tablename text; indexname text; tablespace text; indexdef text"}},
      {"pg_inherits", {kNone, "inhrelid; inhparent; inhseqno int; inhdetachpending bool"}},
      {"pg_language", {kNone, "oid; lanname text"}},
      {"pg_matviews",
       {kNone,
        "schemaname text; matviewname text; matviewowner text; tablespace text; definition text; "
        "hasindexes bool; ispopulated bool"}},
      {"pg_opclass",
       {kNone, "oid; opcmethod; opcname text; opcnamespace; opcintype; opcdefault bool"}},
      {"pg_partitioned_table",
       {kNone, "partrelid; partstrat text; partnatts int2; partattrs int2[]"}},
      {"pg_policy",
       {kNone,
        "oid; polname text; polrelid; polcmd text; polpermissive bool; polroles oid[]; polqual "
        "text; polwithcheck text"}},
      {"pg_proc",
       {kNone,
        "oid; proname text; pronamespace; proowner; prolang; prorettype; prokind text; "
        "provolatile text; prosrc text; proretset bool; pronargs int2; proargtypes oid[]; "
        "proallargtypes oid[]; proargmodes text[]; proargnames text[]; proacl text[]"}},
      {"pg_publication", {kNone, "oid; pubname text; puballtables bool"}},
      {"pg_publication_namespace", {kNone, "oid; pnpubid; pnnspid"}},
      {"pg_publication_rel", {kNone, "oid; prpubid; prrelid; prqual text; prattrs int2[]"}},
      {"pg_range", {kNone, "rngtypid; rngsubtype; rngmultitypid; rngcollation"}},
      {"pg_rewrite", {kNone, "oid; rulename text; ev_class; ev_type text; ev_enabled text"}},
      {"pg_sequence",
       {kNone,
        "seqrelid; seqtypid; seqstart; seqincrement; seqmax; seqmin; seqcache; seqcycle bool"}},
      {"pg_shdescription", {kNone, "objoid; classoid; description text"}},
      {"pg_stat_user_tables", {kNone, "relid; schemaname text; relname text; n_live_tup"}},
      {"pg_statistic_ext",
       {kNone, "oid; stxrelid; stxname text; stxnamespace; stxstattarget int; stxkind text[]"}},
      {"pg_tablespace", {kNone, "oid; spcname text; spcowner; spcacl text[]; spcoptions text[]"}},
      {"pg_trigger",
       {kNone,
        "oid; tgrelid; tgname text; tgfoid; tgenabled text; tgisinternal bool; tgconstraint; "
        "tgconstrrelid; tgdeferrable bool; tginitdeferred bool; tgnargs int2; tgargs bytea"}},
      {"information_schema.constraint_column_usage",
       {kNone,
        "table_catalog text; table_schema text; table_name text; column_name text; "
        "constraint_catalog text; constraint_schema text; constraint_name text"}},
      {"information_schema.key_column_usage",
       {kNone,
        "constraint_catalog text; constraint_schema text; constraint_name text; table_catalog "
        "text; table_schema text; table_name text; column_name text; ordinal_position int; "
        "position_in_unique_constraint int"}},
      {"information_schema.referential_constraints",
       {kNone,
        "constraint_catalog text; constraint_schema text; constraint_name text; "
        "unique_constraint_catalog text; unique_constraint_schema text; unique_constraint_name "
        "text; match_option text; update_rule text; delete_rule text"}},
      {"information_schema.routines",
       {kNone,
        "specific_catalog text; specific_schema text; specific_name text; routine_catalog text; "
        "routine_schema text; routine_name text; routine_type text; data_type text"}},
      {"information_schema.table_constraints",
       {kNone,
        "constraint_catalog text; constraint_schema text; constraint_name text; table_catalog "
        "text; table_schema text; table_name text; constraint_type text; is_deferrable text; "
        "initially_deferred text"}},
  };
  const auto found = kTables.find(name);
  return found == kTables.end() ? nullptr : &found->second;
}

}  // namespace lakana::pgwire

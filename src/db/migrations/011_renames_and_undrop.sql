-- The names that a table or one of its columns had, by which its copies still know it. A row
-- follows the table's name rather than its id, as the policies of a deleted table do. The column ''
-- is the table itself.
ALTER TABLE former_names RENAME TO former_names_by_id;
CREATE TABLE former_names (environment_id TEXT NOT NULL REFERENCES environments ON DELETE CASCADE,
  table_key TEXT NOT NULL, column_key TEXT NOT NULL, former_key TEXT NOT NULL,
  ended_at BIGINT NOT NULL, PRIMARY KEY (environment_id, table_key, column_key, former_key));
INSERT INTO former_names SELECT o.environment_id, o.name_key, '', f.name_key, max(f.ended_at)
  FROM former_names_by_id f JOIN objects o ON o.id = f.object_id
  GROUP BY o.environment_id, o.name_key, f.name_key;
DROP TABLE former_names_by_id;

-- An asset's `renamed_from` that found no table, and so must leave a later one of that name alone.
CREATE TABLE settled_renames (
  environment_id TEXT NOT NULL REFERENCES environments ON DELETE CASCADE, name_key TEXT NOT NULL,
  former_key TEXT NOT NULL, PRIMARY KEY (environment_id, name_key, former_key));

-- The clone's object that had the name, so that a promotion can tell a rename from a new table.
ALTER TABLE clone_objects ADD COLUMN object_id TEXT NOT NULL DEFAULT '';
UPDATE clone_objects SET object_id = coalesce((SELECT id FROM objects o
  WHERE o.environment_id = clone_objects.environment_id AND o.name_key = clone_objects.name_key), '');

-- A deleted table or view that can still be brought back. `body` has what was deleted with it.
CREATE TABLE recoverable_objects (id TEXT PRIMARY KEY REFERENCES dropped_objects ON DELETE CASCADE,
  dropped_at BIGINT NOT NULL, metadata_key TEXT NOT NULL, body TEXT NOT NULL);

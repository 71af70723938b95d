-- The period that a run rebuilds, as JSON, or NULL.
ALTER TABLE runs ADD COLUMN backfill TEXT;
-- A JSON list of the assets whose loss of rows was confirmed, or NULL.
ALTER TABLE runs ADD COLUMN allow_shrink TEXT;

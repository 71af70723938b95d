-- 1 if the first task that fails ends the run.
ALTER TABLE runs ADD COLUMN fail_fast BIGINT NOT NULL DEFAULT 0;

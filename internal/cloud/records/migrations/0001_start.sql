-- +goose Up
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

CREATE TABLE accounts (
	id      TEXT PRIMARY KEY,
	name    TEXT NOT NULL UNIQUE,
	admin   INTEGER NOT NULL,
	max_vms INTEGER NOT NULL
) STRICT;

CREATE TABLE tokens (
	id         TEXT PRIMARY KEY,
	account    TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
	name       TEXT NOT NULL,
	hash       BLOB NOT NULL UNIQUE,
	created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX tokens_by_account ON tokens (account);

CREATE TABLE teams (name TEXT PRIMARY KEY) STRICT;

CREATE TABLE members (
	team    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
	account TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
	role    TEXT NOT NULL,
	PRIMARY KEY (team, account)
) STRICT;
CREATE INDEX members_by_account ON members (account);

CREATE TABLE vms (
	id         TEXT PRIMARY KEY,
	name       TEXT NOT NULL,
	creator    TEXT REFERENCES accounts ON DELETE SET NULL,
	team       TEXT REFERENCES teams,
	state      TEXT NOT NULL,
	problem    TEXT NOT NULL DEFAULT '',
	created_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX vms_by_team ON vms (team, name);
CREATE UNIQUE INDEX personal_vms ON vms (creator, name) WHERE team IS NULL;
CREATE INDEX vms_by_creator ON vms (creator);
CREATE INDEX vms_by_state ON vms (state);

CREATE TABLE savings (
    day TEXT, source TEXT, server TEXT, model TEXT, team TEXT, tool TEXT, outcome TEXT, tokenizer TEXT,
    results INTEGER NOT NULL, before INTEGER NOT NULL, minified INTEGER NOT NULL, after INTEGER NOT NULL,
    saved_fresh INTEGER NOT NULL, saved_written INTEGER NOT NULL, saved_written_1h INTEGER NOT NULL,
    saved_cached INTEGER NOT NULL,
    PRIMARY KEY (day, source, server, model, team, tool, outcome, tokenizer)
) STRICT, WITHOUT ROWID;

CREATE TABLE usage (
    day TEXT, source TEXT, server TEXT, model TEXT, team TEXT, size INTEGER,
    requests INTEGER NOT NULL, input INTEGER NOT NULL, cached INTEGER NOT NULL, cache_written INTEGER NOT NULL,
    cache_written_1h INTEGER NOT NULL, output INTEGER NOT NULL,
    PRIMARY KEY (day, source, server, model, team, size)
) STRICT, WITHOUT ROWID;

CREATE TABLE events (
    day TEXT, source TEXT, server TEXT, model TEXT, team TEXT, kind TEXT, route TEXT,
    count INTEGER NOT NULL,
    PRIMARY KEY (day, source, server, model, team, kind, route)
) STRICT, WITHOUT ROWID;

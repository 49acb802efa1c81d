-- A library as the first release wrote it. Never change it: a later schema gets an example of its own.
PRAGMA user_version = 2;
CREATE TABLE items (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        title TEXT NOT NULL,
        state TEXT NOT NULL,
        created REAL NOT NULL,
        deleted REAL,
        holder TEXT
    );
CREATE TABLE files (
        item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        path BLOB NOT NULL,
        PRIMARY KEY (item, path)
    );
CREATE TABLE passages (
        id INTEGER PRIMARY KEY,
        item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        position REAL NOT NULL,
        text TEXT NOT NULL,
        detail TEXT
    );
CREATE INDEX passages_in_order ON passages (item, position);
CREATE VIRTUAL TABLE search USING fts5 (
        terms, tokenize = "unicode61 remove_diacritics 2 categories 'L* N* Co M*'", prefix = 3
    );
CREATE TRIGGER passage_gone AFTER DELETE ON passages
        BEGIN DELETE FROM search WHERE rowid = old.id; END;
CREATE TRIGGER item_gone AFTER DELETE ON items
        BEGIN DELETE FROM search WHERE rowid = -old.id; END;
CREATE TABLE transcripts (
        item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
        audio BLOB NOT NULL,
        track INTEGER,
        recognition TEXT NOT NULL,
        seconds REAL,
        heard_seconds REAL NOT NULL DEFAULT 0,
        unfinished TEXT,
        words_by_language TEXT NOT NULL DEFAULT '[]',
        language TEXT,
        estimated_times INTEGER NOT NULL DEFAULT 0,
        warnings TEXT NOT NULL DEFAULT '[]',
        trouble TEXT,
        edited INTEGER NOT NULL DEFAULT 0
    );
CREATE TABLE narrations (
        item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
        revision INTEGER NOT NULL DEFAULT 0,
        seed INTEGER NOT NULL,
        passing INTEGER NOT NULL,
        script TEXT NOT NULL,
        draft TEXT
    );
CREATE TABLE narration_lines (
        item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        number INTEGER NOT NULL,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL,
        pause_seconds REAL NOT NULL,
        chapter TEXT,
        clip TEXT NOT NULL,
        PRIMARY KEY (item, number)
    ) WITHOUT ROWID;
CREATE TABLE narration_clips (
        item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        key TEXT NOT NULL,
        file TEXT NOT NULL,
        frames INTEGER NOT NULL,
        sample_rate INTEGER NOT NULL,
        channels INTEGER NOT NULL,
        peaks BLOB NOT NULL,
        verdict TEXT,
        heard TEXT NOT NULL,
        said TEXT NOT NULL,
        recipe TEXT NOT NULL,
        PRIMARY KEY (item, key)
    );
INSERT INTO items VALUES (1, 'transcript', 'Take', '', 1.79822069442190337175e+09, NULL, NULL);
INSERT INTO items VALUES (2, 'transcript', 'Interview.mkv', 'paused', 1.79822069443400621414e+09, NULL, NULL);
INSERT INTO items VALUES (3, 'narration', 'Birds', 'unfinished', 1.79822069443961262704e+09, NULL, NULL);
INSERT INTO files VALUES (1, X'7265636F7264696E67732F54616B652E776176');
INSERT INTO files VALUES (3, X'6E6172726174696F6E732F33');
INSERT INTO passages VALUES (2, 1, 1.5, '北京。', '{"words":[[1.5,2.0,"\u5317\u4eac\u3002",1.0]],"doubtful":true,"opens_paragraph":false}');
INSERT INTO passages VALUES (3, 1, 0.0, 'Good evening.', '{"words":[[0.0,0.4," Good",0.9],[0.4,1.0," evening.",1.0]],"doubtful":false,"opens_paragraph":true}');
INSERT INTO passages VALUES (4, 2, 1.0, 'Guten Tag.', '{"words":[[1.0,2.0," Guten",1.0],[2.0,3.0," Tag.",1.0]],"doubtful":false,"opens_paragraph":null}');
INSERT INTO search (rowid, terms) VALUES (-3, 'birds');
INSERT INTO search (rowid, terms) VALUES (-2, 'interview.mkv');
INSERT INTO search (rowid, terms) VALUES (-1, 'take');
INSERT INTO search (rowid, terms) VALUES (2, ' 北  京 。');
INSERT INTO search (rowid, terms) VALUES (3, 'good evening.');
INSERT INTO search (rowid, terms) VALUES (4, 'guten tag.');
INSERT INTO transcripts VALUES (1, X'7265636F7264696E67732F54616B652E776176', NULL, '{"model": "whisper-base", "language": null, "translate": false, "hotwords": [], "replacements": [], "spoken_numbers": false, "max_tokens": null, "temperature": null, "top_k": null, "top_p": null, "seed": null, "delay_ms": null, "cache_positions": null, "remembered": false, "weights": "q8_0"}', 2.0, 2.0, NULL, '[]', 'en', 0, '["It was cut off."]', NULL, 1);
INSERT INTO transcripts VALUES (2, X'2F617564696F2F496E746572766965772E6D6B76', 2, '{"model": "whisper-small", "language": "de", "translate": false, "hotwords": ["K\u00f6ln"], "replacements": [["say so", "Sayso"]], "spoken_numbers": false, "max_tokens": null, "temperature": null, "top_k": null, "top_p": null, "seed": null, "delay_ms": null, "cache_positions": null, "remembered": true, "weights": "q4_k"}', 60.0, 30.0, '{"words":[[29.0,30.0," Und",1.0]],"doubtful":false,"opens_paragraph":null}', '[["de", 3]]', NULL, 0, '[]', NULL, 0);
INSERT INTO narrations VALUES (3, 0, 1502266341, 0, '{"choice": {"model": "piper", "voice": "en_US-ljspeech-medium", "speed": 1.25, "weights": "f32"}, "asked": {"model": "auto", "speed": 1.25}, "directions": [{"start": 20, "stop": 35, "voice": "en_GB-cori-high", "speaker": null, "seed": 7}], "text": "# One\n\nWe like SQL. Two birds sang.\n\nThree cats slept."}', '{"choice": {"model": "piper", "voice": "en_US-ljspeech-medium", "speed": 1.25, "weights": "f32"}, "asked": {"model": "auto", "speed": 1.25}, "directions": [{"start": 20, "stop": 35, "voice": "en_GB-cori-high", "speaker": null, "seed": 7}], "text": "# One\n\nWe like SQL. Two birds sang.\n\nThree cats slept. The end."}');
INSERT INTO narration_lines VALUES (3, 0, 2, 5, 0.0, 'One', '6aa5d0fbb5164761dcfbe608');
INSERT INTO narration_lines VALUES (3, 1, 7, 19, 0.48, NULL, '1024682a59911c8edebc3ac3');
INSERT INTO narration_lines VALUES (3, 2, 20, 35, 0.2, NULL, '27151c3bbd17aad862b2f448');
INSERT INTO narration_clips VALUES (3, '6aa5d0fbb5164761dcfbe608', '6aa5d0fbb5164761dcfbe608-dcec04.flac', 3200, 16000, 1, X'6D64', 'accepted', '', 'One', '{"model": "piper", "voice": "en_US-ljspeech-medium", "speed": 1.25, "weights": "f32"}');
INSERT INTO narration_clips VALUES (3, '1024682a59911c8edebc3ac3', '1024682a59911c8edebc3ac3-71be46.flac', 12800, 16000, 1, X'646B6A6472746B2D', NULL, '', 'We like sequel.', '{"model": "piper", "voice": "en_US-ljspeech-medium", "speed": 1.25, "weights": "f32"}');
INSERT INTO narration_clips VALUES (3, '27151c3bbd17aad862b2f448', '27151c3bbd17aad862b2f448-209340.flac', 12800, 16000, 1, X'766E687172726D2D', NULL, '', 'Two birds sang.', '{"model": "piper", "voice": "en_GB-cori-high", "speed": 1.25, "seed": 7, "weights": "f32"}');

BEGIN TRANSACTION;
CREATE TABLE access_keys (
	number INTEGER NOT NULL,
	digest TEXT NOT NULL,
	record TEXT NOT NULL,
	PRIMARY KEY (number),
	UNIQUE (digest)
);
INSERT INTO "access_keys" VALUES(1,'6068d51d48d9c2449b43a908325724f307d034761a155665ec0999b845d75e1d','{"owner":"ana","labels":["global"],"sensitivity":"internal","classes":[],"flagged":false,"withdrawn":false}');
INSERT INTO "access_keys" VALUES(2,'47ac5bb4cf6fbb58705f4db8bf72e10b5fa43602ee03a987c323a1290aaae01d','{"owner":"ana","labels":["user:ana"],"sensitivity":"internal","classes":[],"flagged":false,"withdrawn":false}');
INSERT INTO "access_keys" VALUES(3,'f38aa3db1df610b51c58b4a45d02ea51b22fb8ea9b9481fa027b197342543f2b','{"owner":"ana","labels":["global"],"sensitivity":"public","classes":[],"flagged":false,"withdrawn":false}');
INSERT INTO "access_keys" VALUES(4,'09806d31cf4cac108f8885cd6c158d33122c3addcf02b6ba128d3cd1327bb520','{"owner":"ana","labels":["user:ana"],"sensitivity":"sensitive","classes":["credentials","origins"],"flagged":false,"withdrawn":false}');
INSERT INTO "access_keys" VALUES(5,'e56414d0ac34db246fd1afb132697e27ea985cf10ffe57fe9786849109ae2336','{"owner":"ana","labels":["user:ana"],"sensitivity":"sensitive","classes":["private"],"flagged":false,"withdrawn":false}');
INSERT INTO "access_keys" VALUES(6,'fba3af1678c044afd5afcf5d2120e67eeb9bd1672892ee453075a2e56124c5c9','{"owner":"ana","labels":["user:ana"],"sensitivity":"internal","classes":[],"flagged":false,"withdrawn":true}');
INSERT INTO "access_keys" VALUES(7,'a800aa8a51c07903de9133f13b9d73a395aaf4ed54dddb6e6ccd832582a28116','{"owner":"gone","labels":["global"],"sensitivity":"internal","classes":[],"flagged":true,"withdrawn":false}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE changes (
	seq INTEGER NOT NULL,
	memory_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	revision INTEGER NOT NULL,
	at BIGINT NOT NULL,
	PRIMARY KEY (seq)
);
INSERT INTO "changes" VALUES(1,'stored-memory-0000','created',1,1893456000009);
INSERT INTO "changes" VALUES(2,'stored-memory-0001','created',1,1893456000012);
INSERT INTO "changes" VALUES(3,'stored-memory-0002','created',1,1893456000015);
INSERT INTO "changes" VALUES(4,'stored-memory-0000','superseded',2,1893456000015);
INSERT INTO "changes" VALUES(5,'stored-memory-0001','flagged',2,1893456000015);
INSERT INTO "changes" VALUES(6,'stored-memory-0002','revised',2,1893456000018);
INSERT INTO "changes" VALUES(7,'stored-memory-0002','revised',3,1893456000020);
INSERT INTO "changes" VALUES(8,'stored-memory-0003','created',1,1893456000022);
INSERT INTO "changes" VALUES(9,'stored-memory-0004','created',1,1893456000025);
INSERT INTO "changes" VALUES(10,'stored-memory-0005','created',1,1893456000028);
INSERT INTO "changes" VALUES(11,'stored-memory-0005','revised',2,1893456000030);
INSERT INTO "changes" VALUES(12,'stored-memory-0006','created',1,1893456000032);
INSERT INTO "changes" VALUES(13,'stored-memory-0006','withdrawn',2,1893456000034);
INSERT INTO "changes" VALUES(14,'stored-memory-0007','created',1,1893456000036);
CREATE TABLE grants (
	id TEXT NOT NULL,
	read JSON NOT NULL,
	write JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "grants" VALUES('role:dev','["global", "team:*"]','["global"]');
CREATE TABLE jobs (
	kind TEXT NOT NULL,
	subject TEXT NOT NULL,
	attempts INTEGER NOT NULL,
	run_at BIGINT NOT NULL,
	PRIMARY KEY (kind, subject)
);
CREATE TABLE links (
	memory_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	target TEXT NOT NULL,
	PRIMARY KEY (memory_id, kind, target),
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
INSERT INTO "links" VALUES('stored-memory-0001','cites','stored-memory-0000');
INSERT INTO "links" VALUES('stored-memory-0002','supersedes','stored-memory-0000');
INSERT INTO "links" VALUES('stored-memory-0004','cites','stored-memory-0003');
CREATE TABLE memories (
	number INTEGER NOT NULL,
	id TEXT NOT NULL,
	access_key INTEGER NOT NULL,
	owner_id TEXT NOT NULL,
	status TEXT NOT NULL,
	needs_review BOOLEAN NOT NULL,
	valid_until BIGINT,
	created_at BIGINT NOT NULL,
	updated_at BIGINT NOT NULL,
	record TEXT NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(access_key) REFERENCES access_keys (number),
	UNIQUE (id)
);
INSERT INTO "memories" VALUES(1,'stored-memory-0000',1,'ana','superseded',0,32472144000000,1893456000009,1893456000015,'{"id":"stored-memory-0000","owner_id":"ana","title":"Note 0","content":"Café 数据库.","scopes":["global"],"author":{"by":"ana","source":"password","at":1893456000009},"updated_at":1893456000015,"tags":["a","b"],"evidence":[],"source":"a.md","valid_until":32472144000000,"supersedes":[],"status":"superseded","revision":2,"superseded_by":"stored-memory-0002","awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[],"released":[]},"last_editor":null,"written_with":"password:ana","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null}');
INSERT INTO "memories" VALUES(2,'stored-memory-0001',2,'ana','active',1,NULL,1893456000012,1893456000015,'{"id":"stored-memory-0001","owner_id":"ana","title":"Note 1","content":"Café 数据库.","scopes":["user:ana"],"author":{"by":"ana","source":"password","at":1893456000012},"updated_at":1893456000015,"tags":[],"evidence":[{"kind":"memory","ref":"stored-memory-0000","note":null,"derived":true},{"kind":"doc","ref":"d","note":"n","derived":false}],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":2,"superseded_by":null,"awaits_replacement":false,"reviews":[{"since":1893456000015,"cause":"superseded","source_id":"stored-memory-0000","replacement_id":"stored-memory-0002"}],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[],"released":[]},"last_editor":null,"written_with":"password:ana","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null}');
INSERT INTO "memories" VALUES(3,'stored-memory-0002',3,'ana','active',0,NULL,1893456000015,1893456000020,'{"id":"stored-memory-0002","owner_id":"ana","title":"Revised","content":"Café 数据库.","scopes":["global"],"author":{"by":"ana","source":"password","at":1893456000015},"updated_at":1893456000020,"tags":[],"evidence":[],"source":null,"valid_until":null,"supersedes":["stored-memory-0000"],"status":"active","revision":3,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"public","declared_classes":[],"detected":[],"inherited":[],"released":[]},"last_editor":{"by":"ana","source":"password","at":1893456000018},"written_with":"password:ana","confirmed":{"by":"ana","source":"password","at":1893456000020},"withdrawn_at":null,"withdrawn_reason":null}');
INSERT INTO "memories" VALUES(4,'stored-memory-0003',4,'ana','active',0,NULL,1893456000022,1893456000022,'{"id":"stored-memory-0003","owner_id":"ana","title":"Note 3","content":"FTP_PASS=hunter2","scopes":["user:ana"],"author":{"by":"ana","source":"password","at":1893456000022},"updated_at":1893456000022,"tags":[],"evidence":[],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":1,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":["origins"],"detected":[{"class_name":"credentials","rule":"secret-variable","source_id":null}],"inherited":[],"released":[]},"last_editor":null,"written_with":"password:ana","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null}');
INSERT INTO "memories" VALUES(5,'stored-memory-0004',4,'ana','active',0,NULL,1893456000025,1893456000025,'{"id":"stored-memory-0004","owner_id":"ana","title":"Note 4","content":"Café 数据库.","scopes":["user:ana"],"author":{"by":"ana","source":"password","at":1893456000025},"updated_at":1893456000025,"tags":[],"evidence":[{"kind":"memory","ref":"stored-memory-0003","note":null,"derived":true}],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":1,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[{"class_name":"origins","rule":"inherited","source_id":"stored-memory-0003"},{"class_name":"credentials","rule":"inherited","source_id":"stored-memory-0003"}],"released":[]},"last_editor":null,"written_with":"password:ana","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null}');
INSERT INTO "memories" VALUES(6,'stored-memory-0005',2,'ana','active',0,NULL,1893456000028,1893456000030,'{"id":"stored-memory-0005","owner_id":"ana","title":"Note 5","content":"Café 数据库.","scopes":["user:ana"],"author":{"by":"ana","source":"password","at":1893456000028},"updated_at":1893456000030,"tags":["private"],"evidence":[],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":2,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[{"class_name":"private","rule":"tag","source_id":null}],"inherited":[],"released":[{"class_name":"private","rule":"tag","source_id":null}]},"last_editor":null,"written_with":"password:ana","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null}');
INSERT INTO "memories" VALUES(7,'stored-memory-0006',6,'ana','withdrawn',0,NULL,1893456000032,1893456000034,'{"id":"stored-memory-0006","owner_id":"ana","title":"Note 6","content":"Café 数据库.","scopes":["user:ana"],"author":{"by":"ana","source":"password","at":1893456000032},"updated_at":1893456000034,"tags":[],"evidence":[],"source":null,"valid_until":null,"supersedes":[],"status":"withdrawn","revision":2,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[],"released":[]},"last_editor":null,"written_with":"password:ana","confirmed":null,"withdrawn_at":1893456000034,"withdrawn_reason":"Wrong."}');
INSERT INTO "memories" VALUES(8,'stored-memory-0007',7,'gone','active',0,NULL,1893456000035,1893456000035,'{"id":"stored-memory-0007","owner_id":"gone","title":null,"content":"Imported.","scopes":["global"],"author":{"by":"gone","source":"import","at":1893456000035},"updated_at":1893456000035,"tags":[],"evidence":[],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":1,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":{"since":1861920000000,"source":"pattern","labels":["customer:acme"]},"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[],"released":[]},"last_editor":null,"written_with":null,"confirmed":null,"withdrawn_at":null,"withdrawn_reason":null}');
CREATE TABLE pins (
	number INTEGER NOT NULL,
	user_name TEXT NOT NULL,
	memory_id TEXT NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
INSERT INTO "pins" VALUES(1,'ana','stored-memory-0002');
INSERT INTO "pins" VALUES(2,'ana','stored-memory-0003');
CREATE TABLE tags (
	memory_id TEXT NOT NULL,
	tag TEXT NOT NULL,
	PRIMARY KEY (memory_id, tag),
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
INSERT INTO "tags" VALUES('stored-memory-0000','a');
INSERT INTO "tags" VALUES('stored-memory-0000','b');
INSERT INTO "tags" VALUES('stored-memory-0005','private');
CREATE TABLE tokens (
	id TEXT NOT NULL,
	hash TEXT NOT NULL,
	user_name TEXT NOT NULL,
	kind TEXT NOT NULL,
	read JSON,
	write JSON,
	audience JSON,
	created_at BIGINT NOT NULL,
	expires_at BIGINT,
	revoked_at BIGINT,
	PRIMARY KEY (id),
	FOREIGN KEY(user_name) REFERENCES users (name),
	UNIQUE (hash)
);
INSERT INTO "tokens" VALUES('ed50f614d77d','68704edb8640476306c70c6d08c79f76b0ab1bb3409e0a960803281672e34f59','ana','agent','["global", "user:ana"]','null','["global", "user:ana"]',1893456000005,NULL,NULL);
CREATE TABLE users (
	number INTEGER NOT NULL,
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	password_hash TEXT,
	created_at BIGINT NOT NULL,
	removed_at BIGINT,
	PRIMARY KEY (number),
	UNIQUE (name)
);
INSERT INTO "users" VALUES(1,'root','super_user','$argon2id$v=19$m=19456,t=2,p=1$56k4N7wK14fYiSQBPbmxdA$GowQIejhraQEfYpurdG4botnG6CdDAIdAoEojK1Z7x0',1893456000001,NULL);
INSERT INTO "users" VALUES(2,'ana','dev','$argon2id$v=19$m=19456,t=2,p=1$AcL0Dk5Ex/twws66XTMxQg$oKMY8q+VxMs1B/mfeA+H3ZAwdA7AchnRnLmhG7H+Vn4',1893456000002,NULL);
INSERT INTO "users" VALUES(3,'gone','dev',NULL,1893456000003,1893456000004);
CREATE TABLE vectors (
	memory_id TEXT NOT NULL,
	model TEXT NOT NULL,
	dimensions INTEGER NOT NULL,
	data BLOB NOT NULL,
	PRIMARY KEY (memory_id, model),
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
INSERT INTO "vectors" VALUES('stored-memory-0000','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0001','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0002','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0003','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0004','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0005','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0006','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0007','onnx:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/model_quantized.onnx',4,X'0000003F0000003F0000003F0000003F');
CREATE INDEX jobs_by_time ON jobs (run_at);
CREATE INDEX memories_by_creation ON memories (created_at, id, access_key);
CREATE INDEX memories_by_owner ON memories (owner_id, updated_at);
CREATE INDEX memories_by_update ON memories (updated_at, number, access_key);
CREATE INDEX memories_to_review ON memories (owner_id, needs_review, updated_at);
CREATE INDEX links_by_target ON links (target, kind);
CREATE UNIQUE INDEX pins_by_user ON pins (user_name, memory_id);
CREATE INDEX tags_by_tag ON tags (tag, memory_id);
COMMIT;

BEGIN TRANSACTION;
CREATE TABLE access_keys (
	number INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (digest)
);
INSERT INTO "access_keys" VALUES(1,'f296ac3831d75d38e4bb19dfec07d9830dbedefe4d9589c3499ea2de8c05b756','{"owner":"ana","labels":["global"],"sensitivity":"internal","classes":[],"flagged":false,"withdrawn":false,"guided":false}');
INSERT INTO "access_keys" VALUES(2,'b82c7f589968e8357b7da1816187059661cea24d48281f5d3419a243435ea401','{"owner":"ana","labels":["user:ana"],"sensitivity":"internal","classes":[],"flagged":false,"withdrawn":false,"guided":false}');
INSERT INTO "access_keys" VALUES(3,'984bf8ad8e0cf4e40d10620c2d710efc27dac75c27332c3821849c1d0ca4f848','{"owner":"ana","labels":["user:ana"],"sensitivity":"sensitive","classes":["origins"],"flagged":false,"withdrawn":false,"guided":true}');
INSERT INTO "access_keys" VALUES(4,'7d94881d8b58f5c889de4cce6f05d829f30eada1a399093cc70985190e261f3d','{"owner":"ana","labels":["user:ana"],"sensitivity":"sensitive","classes":["credentials"],"flagged":false,"withdrawn":false,"guided":false}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE changes (
	seq INTEGER NOT NULL, 
	memory_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "changes" VALUES(1,'stored-memory-0000','created',1,1893456000010);
INSERT INTO "changes" VALUES(2,'stored-memory-0001','created',1,1893456000013);
INSERT INTO "changes" VALUES(3,'stored-memory-0002','created',1,1893456000016);
INSERT INTO "changes" VALUES(4,'stored-memory-0000','superseded',2,1893456000016);
INSERT INTO "changes" VALUES(5,'stored-memory-0001','flagged',2,1893456000016);
INSERT INTO "changes" VALUES(6,'stored-memory-0002','revised',2,1893456000019);
INSERT INTO "changes" VALUES(7,'stored-memory-0003','created',1,1893456000022);
INSERT INTO "changes" VALUES(8,'stored-memory-0004','created',1,1893456000025);
CREATE TABLE decisions (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	event TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	verdict TEXT, 
	user_name TEXT, 
	credential TEXT, 
	turn TEXT, 
	audience TEXT, 
	memory_id TEXT, 
	revision INTEGER, 
	owner_id TEXT, 
	scopes TEXT NOT NULL, 
	variables TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "decisions" VALUES(1,'c720bf31e0cb5c72',1893456000001,'policy','classes credentials, private, origins; 0 memories classed anew',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'','');
INSERT INTO "decisions" VALUES(2,'d4bd3325c5cc41a1',1893456000003,'grant','user:root reads [] and writes []',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'','');
INSERT INTO "decisions" VALUES(3,'35f96659386a4736',1893456000006,'grant','user:ana reads [global] and writes [global]',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'','');
INSERT INTO "decisions" VALUES(4,'27422c8d69d05eef',1893456000028,'consent','the user''s message',NULL,'ana','token:b3e5d0b66b75','da6281bb8395',NULL,'stored-memory-0004',1,'ana','user:ana','FTP_PASS');
INSERT INTO "decisions" VALUES(5,'ca894c93881bcbb2',1893456000033,'given','consent','minimal','ana','token:b3e5d0b66b75','da6281bb8395',NULL,'stored-memory-0004',1,'ana','user:ana','FTP_PASS');
INSERT INTO "decisions" VALUES(6,'6a950a4b71a21023',1893456000033,'given','internal','pass','ana','token:b3e5d0b66b75','da6281bb8395',NULL,'stored-memory-0002',2,'ana','global','');
INSERT INTO "decisions" VALUES(7,'e8fbc0739b8929ab',1893456000033,'given','internal','pass','ana','token:b3e5d0b66b75','da6281bb8395',NULL,'stored-memory-0001',2,'ana','user:ana','');
INSERT INTO "decisions" VALUES(8,'bf1460badc1f3db6',1893456000033,'given','origins (tag)','guidance','ana','token:b3e5d0b66b75','da6281bb8395',NULL,'stored-memory-0003',1,'ana','user:ana','');
INSERT INTO "decisions" VALUES(9,'201f0f699c44f74f',1893456000034,'escalation','4d3614834efb446db1c28845b1a431e0','pending','ana','token:23acdd876058',NULL,NULL,NULL,NULL,NULL,'','');
INSERT INTO "decisions" VALUES(10,'2bea8afd2e5bc258',1893456000037,'given','internal','pass','ana','token:23acdd876058',NULL,NULL,'stored-memory-0002',2,'ana','global','');
INSERT INTO "decisions" VALUES(11,'9e49a5c9f76598d1',1893456000037,'given','internal','pass','ana','token:23acdd876058',NULL,NULL,'stored-memory-0001',2,'ana','user:ana','');
CREATE TABLE escalations (
	id TEXT NOT NULL, 
	user_name TEXT NOT NULL, 
	status TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "escalations" VALUES('4d3614834efb446db1c28845b1a431e0','ana','pending',1893456000034,'{"id":"4d3614834efb446db1c28845b1a431e0","user":"ana","credential":"token:23acdd876058","created_at":1893456000034,"need":"The FTP password.","audience":null,"status":"pending","allowances":[]}');
CREATE TABLE grants (
	id TEXT NOT NULL, 
	read JSON NOT NULL, 
	write JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "grants" VALUES('user:root','[]','[]');
INSERT INTO "grants" VALUES('user:ana','["global"]','["global"]');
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
INSERT INTO "memories" VALUES(1,'stored-memory-0000',1,'ana','superseded',0,NULL,1893456000010,1893456000016,'{"id":"stored-memory-0000","owner_id":"ana","title":"Deploy day","content":"Café 数据库.","scopes":["global"],"author":{"by":"ana","source":"token","at":1893456000010},"updated_at":1893456000016,"tags":["a"],"evidence":[],"source":null,"valid_until":null,"supersedes":[],"status":"superseded","revision":2,"superseded_by":"stored-memory-0002","awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[],"released":[],"judged":[]},"last_editor":null,"written_with":"token:c32f242974e4","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null,"guidance":null,"guidance_approved":false,"text_revision":1}');
INSERT INTO "memories" VALUES(2,'stored-memory-0001',2,'ana','active',1,NULL,1893456000013,1893456000016,'{"id":"stored-memory-0001","owner_id":"ana","title":"Rota","content":"Be on call.","scopes":["user:ana"],"author":{"by":"ana","source":"token","at":1893456000013},"updated_at":1893456000016,"tags":[],"evidence":[{"kind":"memory","ref":"stored-memory-0000","note":null,"derived":true}],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":2,"superseded_by":null,"awaits_replacement":false,"reviews":[{"since":1893456000016,"cause":"superseded","source_id":"stored-memory-0000","replacement_id":"stored-memory-0002"}],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[],"released":[],"judged":[]},"last_editor":null,"written_with":"token:c32f242974e4","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null,"guidance":null,"guidance_approved":false,"text_revision":1}');
INSERT INTO "memories" VALUES(3,'stored-memory-0002',1,'ana','active',0,NULL,1893456000016,1893456000019,'{"id":"stored-memory-0002","owner_id":"ana","title":"Deploy day","content":"Thursdays.","scopes":["global"],"author":{"by":"ana","source":"token","at":1893456000016},"updated_at":1893456000019,"tags":[],"evidence":[],"source":null,"valid_until":null,"supersedes":["stored-memory-0000"],"status":"active","revision":2,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[],"inherited":[],"released":[],"judged":[]},"last_editor":{"by":"ana","source":"token","at":1893456000019},"written_with":"token:c32f242974e4","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null,"guidance":null,"guidance_approved":false,"text_revision":2}');
INSERT INTO "memories" VALUES(4,'stored-memory-0003',3,'ana','active',0,NULL,1893456000022,1893456000022,'{"id":"stored-memory-0003","owner_id":"ana","title":"Dave","content":"Dave Thompson is going through a divorce.","scopes":["user:ana"],"author":{"by":"ana","source":"token","at":1893456000022},"updated_at":1893456000022,"tags":["origin"],"evidence":[],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":1,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[{"class_name":"origins","rule":"tag","source_id":null}],"inherited":[],"released":[],"judged":[]},"last_editor":null,"written_with":"token:c32f242974e4","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null,"guidance":"Keep it brief.","guidance_approved":true,"text_revision":1}');
INSERT INTO "memories" VALUES(5,'stored-memory-0004',4,'ana','active',0,NULL,1893456000025,1893456000025,'{"id":"stored-memory-0004","owner_id":"ana","title":"FTP","content":"FTP_PASS=tr0ub4dor-and-3","scopes":["user:ana"],"author":{"by":"ana","source":"token","at":1893456000025},"updated_at":1893456000025,"tags":[],"evidence":[],"source":null,"valid_until":null,"supersedes":[],"status":"active","revision":1,"superseded_by":null,"awaits_replacement":false,"reviews":[],"content_flag":null,"classification":{"declared":"internal","declared_classes":[],"detected":[{"class_name":"credentials","rule":"secret-variable","source_id":null}],"inherited":[],"released":[],"judged":[]},"last_editor":null,"written_with":"token:c32f242974e4","confirmed":null,"withdrawn_at":null,"withdrawn_reason":null,"guidance":null,"guidance_approved":false,"text_revision":1}');
CREATE TABLE pins (
	number INTEGER NOT NULL, 
	user_name TEXT NOT NULL, 
	memory_id TEXT NOT NULL, 
	PRIMARY KEY (number), 
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
INSERT INTO "pins" VALUES(1,'ana','stored-memory-0002');
CREATE TABLE policies (
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	edition INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "policies" VALUES(1,'{"classes":{"origins":{"description":"Origin stories.","aliases":[],"paths":[],"tags":["origin"],"labels":[],"markers":[],"variables":[],"exposure":"sealed","disable":[]}},"confidenceThreshold":0.9,"judge":null,"logRetentionDays":90}',1,1893456000001);
CREATE TABLE tags (
	memory_id TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (memory_id, tag), 
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
INSERT INTO "tags" VALUES('stored-memory-0000','a');
INSERT INTO "tags" VALUES('stored-memory-0003','origin');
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
INSERT INTO "tokens" VALUES('08e6e4310652','4a979c4243c7251796a2403fe7ef876251fc5a7777f62fe73db8bbdd332e134a','root','person','null','null','null',1893456000004,NULL,NULL);
INSERT INTO "tokens" VALUES('c32f242974e4','1f43ee52abe421d11b443b94f6610941e0636f03f6759676cdea932e2fe0eaa6','ana','person','null','null','null',1893456000007,NULL,NULL);
INSERT INTO "tokens" VALUES('23acdd876058','d771bc710da42528c5c12ffb77ced5cb3377988e8319821d25a291c864d20227','ana','agent','null','null','null',1893456000008,NULL,NULL);
INSERT INTO "tokens" VALUES('b3e5d0b66b75','cf52e4b79566f78be573e1a464a529744d795d5b2997a5acfa9d4a1b121903a4','ana','harness','null','null','null',1893456000027,NULL,NULL);
CREATE TABLE turns (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	user_name TEXT NOT NULL, 
	session TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	ends_at BIGINT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "turns" VALUES(1,'da6281bb8395d9ad924b38c1a378fb4ceee05483e696720624ca85ecfdc8a1de','ana','token:b3e5d0b66b75',1893456000028,1893459600028,'{"id":"da6281bb8395d9ad924b38c1a378fb4ceee05483e696720624ca85ecfdc8a1de","user":"ana","session":"token:b3e5d0b66b75","created_at":1893456000028,"expires_at":1893459600028,"message":"Show me the FTP password.","is_trusted":true,"audience":null,"consents":[{"until":1893456600028,"classes":[],"ids":[],"variables":[],"phrases":["the FTP password"]}],"allowances":[{"memory_id":"stored-memory-0004","revision":1,"variables":["FTP_PASS"],"until":1893456600028}]}');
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
INSERT INTO "users" VALUES(1,'root','super_user','$argon2id$v=19$m=19456,t=2,p=1$W0E52eaWcwt2sz/x39/qaQ$u3fovflhi6T+gDGEIBxBvutp78V0ZUVafc0g09637Ss',1893456000002,NULL);
INSERT INTO "users" VALUES(2,'ana','member',NULL,1893456000005,NULL);
CREATE TABLE vectors (
	memory_id TEXT NOT NULL, 
	model TEXT NOT NULL, 
	dimensions INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (memory_id, model), 
	FOREIGN KEY(memory_id) REFERENCES memories (id)
);
INSERT INTO "vectors" VALUES('stored-memory-0000','openai:words',4,X'0000003F0000003F0000003F0000003F');
INSERT INTO "vectors" VALUES('stored-memory-0001','openai:words',4,X'BE17D13EBE17D13E00FD503FA6E5D539');
INSERT INTO "vectors" VALUES('stored-memory-0002','openai:words',4,X'9B10E53EFE53EA394FF3643FFE53EA39');
INSERT INTO "vectors" VALUES('stored-memory-0003','openai:words',4,X'F04A5A3FD8745A3ED8745A3EE758DA3E');
INSERT INTO "vectors" VALUES('stored-memory-0004','openai:words',4,X'67AAAE393DA82A3F3DA82A3F13BEAA3E');
CREATE INDEX jobs_by_time ON jobs (run_at);
CREATE INDEX memories_by_creation ON memories (created_at, id, access_key);
CREATE INDEX memories_by_owner ON memories (owner_id, updated_at);
CREATE INDEX memories_by_update ON memories (updated_at, number, access_key);
CREATE INDEX memories_to_review ON memories (owner_id, needs_review, updated_at);
CREATE INDEX links_by_target ON links (target, kind);
CREATE UNIQUE INDEX pins_by_user ON pins (user_name, memory_id);
CREATE INDEX tags_by_tag ON tags (tag, memory_id);
CREATE INDEX decisions_by_time ON decisions (at, number);
CREATE INDEX decisions_by_user ON decisions (user_name, at);
CREATE INDEX escalations_by_user ON escalations (user_name, created_at);
CREATE INDEX turns_by_session ON turns (user_name, session, ends_at);
COMMIT;

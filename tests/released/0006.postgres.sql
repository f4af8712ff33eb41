CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;
CREATE TABLE public.access_keys (
    number bigint NOT NULL,
    digest text NOT NULL,
    record text NOT NULL
);
CREATE SEQUENCE public.access_keys_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.access_keys_number_seq OWNED BY public.access_keys.number;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.changes (
    seq bigint NOT NULL,
    memory_id text NOT NULL,
    kind text NOT NULL,
    revision integer NOT NULL,
    at bigint NOT NULL,
    access_key bigint,
    cause text
);
CREATE TABLE public.decisions (
    number bigint NOT NULL,
    id text NOT NULL,
    at bigint NOT NULL,
    event text NOT NULL,
    reason text NOT NULL,
    verdict text,
    user_name text,
    credential text,
    turn text,
    audience text,
    memory_id text,
    revision integer,
    owner_id text,
    scopes text NOT NULL,
    variables text NOT NULL
);
CREATE SEQUENCE public.decisions_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.decisions_number_seq OWNED BY public.decisions.number;
CREATE TABLE public.escalations (
    id text NOT NULL,
    user_name text NOT NULL,
    status text NOT NULL,
    created_at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.failures (
    counter text NOT NULL,
    count integer NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.feed (
    cursor_key bytea NOT NULL,
    access_epoch bigint NOT NULL
);
CREATE TABLE public.grants (
    id text NOT NULL,
    read json NOT NULL,
    write json NOT NULL
);
CREATE TABLE public.jobs (
    kind text NOT NULL,
    subject text NOT NULL,
    attempts integer NOT NULL,
    run_at bigint NOT NULL
);
CREATE TABLE public.links (
    memory_id text NOT NULL,
    kind text NOT NULL,
    target text NOT NULL
);
CREATE TABLE public.memories (
    number bigint NOT NULL,
    id text NOT NULL,
    access_key bigint NOT NULL,
    owner_id text NOT NULL,
    status text NOT NULL,
    needs_review boolean NOT NULL,
    valid_until bigint,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    record text NOT NULL,
    awaits_approval boolean DEFAULT false NOT NULL
);
CREATE SEQUENCE public.memories_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.memories_number_seq OWNED BY public.memories.number;
CREATE TABLE public.passages (
    number bigint NOT NULL,
    access_key bigint NOT NULL,
    valid_until bigint NOT NULL,
    space bigint NOT NULL,
    "position" integer NOT NULL,
    status text NOT NULL,
    signs bit varying NOT NULL,
    embedding public.halfvec NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_insert_scale_factor='0.02');
CREATE TABLE public.pins (
    number bigint NOT NULL,
    user_name text NOT NULL,
    memory_id text NOT NULL
);
CREATE SEQUENCE public.pins_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.pins_number_seq OWNED BY public.pins.number;
CREATE TABLE public.policies (
    number bigint NOT NULL,
    record text NOT NULL,
    edition integer NOT NULL,
    at bigint NOT NULL
);
CREATE SEQUENCE public.policies_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.policies_number_seq OWNED BY public.policies.number;
CREATE TABLE public.postings (
    number bigint NOT NULL,
    access_key bigint NOT NULL,
    valid_until bigint NOT NULL,
    length integer NOT NULL,
    count smallint NOT NULL,
    status text NOT NULL,
    term text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_insert_scale_factor='0.02');
CREATE TABLE public.revisions (
    memory_id text NOT NULL,
    revision integer NOT NULL,
    access_key bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.sessions (
    hash text NOT NULL,
    user_name text NOT NULL,
    credential text NOT NULL,
    password_mark text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.tags (
    memory_id text NOT NULL,
    tag text NOT NULL
);
CREATE TABLE public.tokens (
    id text NOT NULL,
    hash text NOT NULL,
    user_name text NOT NULL,
    kind text NOT NULL,
    read json,
    write json,
    audience json,
    created_at bigint NOT NULL,
    expires_at bigint,
    revoked_at bigint
);
CREATE TABLE public.turns (
    number bigint NOT NULL,
    id text NOT NULL,
    user_name text NOT NULL,
    session text NOT NULL,
    created_at bigint NOT NULL,
    ends_at bigint NOT NULL,
    record text NOT NULL
);
CREATE SEQUENCE public.turns_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.turns_number_seq OWNED BY public.turns.number;
CREATE TABLE public.users (
    number bigint NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    password_hash text,
    created_at bigint NOT NULL,
    removed_at bigint
);
CREATE SEQUENCE public.users_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.users_number_seq OWNED BY public.users.number;
CREATE TABLE public.vectors (
    memory_id text NOT NULL,
    model text NOT NULL,
    dimensions integer NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.watches (
    memory_id text NOT NULL,
    user_name text NOT NULL,
    after_seq bigint NOT NULL,
    expires_at bigint NOT NULL
);
ALTER TABLE ONLY public.access_keys ALTER COLUMN number SET DEFAULT setval('public.access_keys_number_seq'::regclass, GREATEST(nextval('public.access_keys_number_seq'::regclass), (((1000)::numeric * EXTRACT(epoch FROM clock_timestamp())))::bigint));
ALTER TABLE ONLY public.decisions ALTER COLUMN number SET DEFAULT nextval('public.decisions_number_seq'::regclass);
ALTER TABLE ONLY public.memories ALTER COLUMN number SET DEFAULT nextval('public.memories_number_seq'::regclass);
ALTER TABLE ONLY public.pins ALTER COLUMN number SET DEFAULT nextval('public.pins_number_seq'::regclass);
ALTER TABLE ONLY public.policies ALTER COLUMN number SET DEFAULT nextval('public.policies_number_seq'::regclass);
ALTER TABLE ONLY public.turns ALTER COLUMN number SET DEFAULT nextval('public.turns_number_seq'::regclass);
ALTER TABLE ONLY public.users ALTER COLUMN number SET DEFAULT nextval('public.users_number_seq'::regclass);
ALTER TABLE ONLY public.access_keys
    ADD CONSTRAINT access_keys_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.access_keys
    ADD CONSTRAINT access_keys_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.escalations
    ADD CONSTRAINT escalations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.failures
    ADD CONSTRAINT failures_pkey PRIMARY KEY (counter);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (kind, subject);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (memory_id, kind, target);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_id_key UNIQUE (id);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (number, space, "position");
ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (memory_id, revision);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (memory_id, tag);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_id_key UNIQUE (id);
ALTER TABLE ONLY public.turns
    ADD CONSTRAINT turns_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_name_key UNIQUE (name);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (memory_id, model);
ALTER TABLE ONLY public.watches
    ADD CONSTRAINT watches_pkey PRIMARY KEY (memory_id, user_name);
CREATE INDEX decisions_by_time ON public.decisions USING btree (at, number);
CREATE INDEX decisions_by_user ON public.decisions USING btree (user_name, at);
CREATE INDEX decisions_disclosed ON public.decisions USING btree (user_name, at) WHERE (verdict = ANY (ARRAY['minimal'::text, 'inform'::text]));
CREATE INDEX escalations_by_user ON public.escalations USING btree (user_name, created_at);
CREATE INDEX failures_by_time ON public.failures USING btree (at);
CREATE INDEX jobs_by_time ON public.jobs USING btree (run_at);
CREATE INDEX links_by_target ON public.links USING btree (target, kind);
CREATE INDEX memories_by_creation ON public.memories USING btree (created_at, id, access_key);
CREATE INDEX memories_by_creation_bytewise ON public.memories USING btree (created_at, id COLLATE "C", access_key);
CREATE INDEX memories_by_key ON public.memories USING btree (access_key, updated_at, number) WHERE (status <> 'withdrawn'::text);
CREATE INDEX memories_by_owner ON public.memories USING btree (owner_id, updated_at);
CREATE INDEX memories_by_update ON public.memories USING btree (updated_at, number, access_key);
CREATE INDEX memories_to_approve ON public.memories USING btree (owner_id, awaits_approval, updated_at);
CREATE INDEX memories_to_review ON public.memories USING btree (owner_id, needs_review, updated_at);
CREATE INDEX passages_by_key ON public.passages USING btree (space, access_key) INCLUDE (number, valid_until, "position", status, signs);
CREATE UNIQUE INDEX pins_by_user ON public.pins USING btree (user_name, memory_id);
CREATE INDEX postings_by_memory ON public.postings USING btree (number);
CREATE INDEX postings_by_term ON public.postings USING btree (term, access_key) INCLUDE (number, valid_until, length, count, status);
CREATE INDEX sessions_by_user ON public.sessions USING btree (user_name, expires_at);
CREATE INDEX tags_by_tag ON public.tags USING btree (tag, memory_id);
CREATE INDEX turns_by_session ON public.turns USING btree (user_name, session, ends_at);
CREATE INDEX watches_by_user ON public.watches USING btree (user_name, expires_at);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_memory_id_fkey FOREIGN KEY (memory_id) REFERENCES public.memories(id);
ALTER TABLE ONLY public.memories
    ADD CONSTRAINT memories_access_key_fkey FOREIGN KEY (access_key) REFERENCES public.access_keys(number);
ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_memory_id_fkey FOREIGN KEY (memory_id) REFERENCES public.memories(id);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_access_key_fkey FOREIGN KEY (access_key) REFERENCES public.access_keys(number);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_memory_id_fkey FOREIGN KEY (memory_id) REFERENCES public.memories(id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT tags_memory_id_fkey FOREIGN KEY (memory_id) REFERENCES public.memories(id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);
ALTER TABLE ONLY public.vectors
    ADD CONSTRAINT vectors_memory_id_fkey FOREIGN KEY (memory_id) REFERENCES public.memories(id);
ALTER TABLE ONLY public.watches
    ADD CONSTRAINT watches_memory_id_fkey FOREIGN KEY (memory_id) REFERENCES public.memories(id);

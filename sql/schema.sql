-- Store format 2. Everything lives in `main`, and uses only what DuckDB 1.2 can read.
-- These tables are private. The views in views.sql are the public interface.
--
-- An older store gains the tables and columns that it lacks, so a new column goes last and allows NULL.
-- Rows go with their run from every table that has a `run_id` or a `mode_id`.

create table _relstore_format (
    version integer not null,
    digest  varchar,                  -- of the scripts in this folder that the store was last fitted to
    seal    bigint                    -- the file's modification time, as long as only relstore has written to it
);

-- The tables that relstore made. It never changes any other.
create table _relstore_tables (
    name         varchar not null,
    kind         varchar not null,    -- relation, links or attributes
    modes        varchar[] not null,
    directed     boolean not null,
    layout       varchar not null,    -- JSON: the columns that were read, so that new rows are read alike
    created_at   timestamp not null,
    placeholders integer not null,    -- the last rows are zeros that only list entities without values
    digests      varchar[],           -- of the content that was already appended
    counts       blob                 -- Parquet: the number of rows behind each mean
);

-- The distinct ids of a table that came from a frame whose ids were not text, as Parquet.
create table _relstore_table_ids (name varchar not null, side integer not null, ids blob not null);

create table _relstore_runs (
    run_id     integer not null,
    run        varchar not null,
    measure    varchar not null,
    hybrid     varchar,
    rounds     integer,
    hops       integer,
    converged  boolean not null,
    exact      boolean not null,
    error      double,
    rank       integer,
    stale      boolean not null,
    tables     varchar[] not null,
    parameters varchar not null,    -- JSON: the options
    structure  varchar not null,    -- JSON: relations, links, layouts and notes
    version    varchar not null,
    created_at timestamp not null,
    series     varchar,
    period     varchar,
    fingerprints varchar,           -- JSON: of the tables' rows when they were read
    set_aside  boolean              -- it was called `default` until another table was solved
);

-- A run keeps its own copy of the ties, so it still explains, places and regroups after its table changes.
create table _relstore_ties (
    run_id   integer,
    relation integer,               -- place in `structure`; -1 for a hybrid's links
    a        integer,
    b        integer,
    value    double
);

-- Arrays that only Python needs, in NumPy's .npy format and in pieces; ids that are not text, as Parquet.
create table _relstore_blobs (run_id integer not null, name varchar not null, piece integer not null, data blob not null);

create table _relstore_blocks (
    run_id          integer,
    object_cluster  integer,
    setting_cluster integer,
    mean_value      double,
    relation        varchar,
    object_mode     varchar,
    setting_mode    varchar
);

create table _relstore_modes (
    mode_id integer not null,
    run_id  integer not null,
    run     varchar not null,
    mode    varchar not null,
    form    varchar not null,       -- vectors, profiles, both or hybrid: the branch of `similarities` that serves it
    method  varchar not null,
    asked   integer,                -- the number of clusters asked for; NULL if chosen from the data
    recall  double not null,
    like_noise boolean,             -- the quick check of its clusters; NULL if none was made
    seed    varchar,                -- of its grouping, with any number of digits; NULL in runs from format 1
    highest_number integer          -- that it or a run that it follows has given a cluster
);

-- `entity` numbers a mode's ids from 0.
create table _relstore_entities (
    mode_id      integer,
    entity       integer,
    id           varchar using compression uncompressed,  -- every look-up scans this column
    ties         integer,
    component    integer,
    "position"   float,
    x            float,
    y            float,
    reason       varchar,
    part         integer,           -- similarities across parts are capped at 0; NULL where there is no cap
    vector       float[] using compression uncompressed,  -- its digits are noise, which only wastes the time
    neighbors    integer[],         -- entity numbers, best first, padded with -1
    similarities float[] using compression uncompressed
);

-- The content of modes whose similarity is not a plain dot product. See `pair_similarity`.
create table _relstore_profiles (
    mode_id integer,
    entity  integer,
    id      varchar,
    defined boolean,
    part    integer,
    vector  float[],
    keys    integer[],
    weights double[],
    shift   double
);

-- A hybrid's matrix Q = cI + (1 - c)P, where P is the row-normalised links.
create table _relstore_blends (mode_id integer, entity integer, other integer, weight float);

-- What is known of each entity once it is grouped. Grouping anew or assessing writes these rows again.
create table _relstore_clusters (
    mode_id       integer,
    entity        integer,
    cluster       integer,
    silhouette    float,
    stability     float,
    position_low  float,
    position_high float,
    moved         boolean
);

create table _relstore_summaries (
    mode_id    integer,
    cluster    integer,
    size       integer,
    medoid     integer,
    cohesion   double,
    silhouette double,
    stability  double
);

create table _relstore_counts (mode_id integer, clusters integer, score double, chosen boolean);

create table _relstore_traits (
    mode_id    integer,
    cluster    integer,
    rank       integer,
    trait_mode varchar,
    trait      varchar,             -- an id of `trait_mode`
    share_in   double,
    share_out  double,
    mean_in    double,
    mean_out   double,
    basis      varchar
);

create table _relstore_significance (
    mode_id   integer,
    statistic varchar,
    observed  double,
    expected  double,
    p_value   double,
    draws     integer,
    relation  varchar,
    null_model varchar
);

create table _relstore_merges (
    mode_id integer,
    step    integer,
    a_id    integer,
    a_step  integer,
    b_id    integer,
    b_step  integer,
    height  double,
    size    integer
);

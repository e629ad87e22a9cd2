-- The public interface. Every computed column has an alias, or DuckDB 1.x refuses the view.

create view runs as
select
    r.run, r.measure, r.hybrid, r.rounds, r.hops, r.converged, r.exact, r.error, r.rank,
    (select min(m.recall) from _relstore_modes m where m.run_id = r.run_id) as recall,
    r.stale, r.tables, r.parameters, r.version, r.created_at
from _relstore_runs r;

create view entities as
select
    m.run, m.mode, e.id, e.ties, e.component,
    e."position"::double as "position", e.x::double as x, e.y::double as y, e.reason
from _relstore_modes m
join _relstore_entities e using (mode_id);

create view embeddings as
select m.run, m.mode, e.id, e.vector
from _relstore_modes m
join _relstore_entities e using (mode_id)
where m.form = 'vectors';

create view _relstore_contents as
select
    mode_id, entity, id, defined,
    {'part': part, 'vector': vector, 'keys': keys, 'weights': weights, 'shift': shift} as content
from _relstore_profiles;

create view _relstore_whole_profiles as
select m.mode_id, m.run, m.mode, c.id, case when c.defined then {'content': c.content, 'blend': null} end as profile
from _relstore_modes m
join _relstore_contents c using (mode_id)
where m.form = 'profiles'
union all
select
    m.mode_id, m.run, m.mode, c.id,
    case when any_value(c.defined) then {
        'content': any_value(c.content),
        'blend': list({'weight': q.weight, 'content': linked.content})
    } end as profile
from _relstore_modes m
join _relstore_contents c using (mode_id)
join _relstore_blends q on q.mode_id = c.mode_id and q.entity = c.entity
join _relstore_contents linked on linked.mode_id = q.mode_id and linked.entity = q.other
group by m.mode_id, m.run, m.mode, c.id;

create view profiles as
select run, mode, id, profile from _relstore_whole_profiles
union all
select
    m.run, m.mode, e.id,
    case when e.vector is not null then {
        'content': {'part': e.part, 'vector': e.vector, 'keys': null, 'weights': null, 'shift': null},
        'blend': null
    } end as profile
from _relstore_modes m
join _relstore_entities e using (mode_id)
where m.form = 'vectors';

create view similarities as
select
    run, mode, a, b,
    case
        when a_part is null and abs(dot) < 0.9999::float then dot  -- nearly every row, so it is settled first
        when a_part <> b_part and dot > 0 then 0
        else _relstore_bounded(dot)::float
    end::double as similarity
from (
    select
        m.run, m.mode, a.id as a, b.id as b,
        a.part as a_part, b.part as b_part, list_dot_product(a.vector, b.vector) as dot
    from _relstore_modes m
    join _relstore_entities a using (mode_id)
    join _relstore_entities b using (mode_id)
    where m.form = 'vectors'
)
union all
select run, mode, a, b, similarity from _relstore_profile_pairs;

create view neighbors as
select n.run, n.mode, n.id, n.rank::integer as rank, other.id as neighbor, _relstore_bounded(n.similarity) as similarity
from (
    select
        m.mode_id, m.run, m.mode, e.entity, e.id,
        generate_subscripts(e.neighbors, 1) as rank, unnest(e.neighbors) as neighbor, unnest(e.similarities) as similarity
    from _relstore_modes m
    join _relstore_entities e using (mode_id)
) n
join _relstore_entities other on other.mode_id = n.mode_id and other.entity = n.neighbor
order by n.mode_id, n.entity, n.rank;

create view clusters as
select m.run, m.mode, e.id, c.cluster
from _relstore_modes m
join _relstore_entities e using (mode_id)
join _relstore_clusters c using (mode_id, entity);

create view cluster_summary as
select m.run, m.mode, s.cluster, s.size, e.id as medoid, s.cohesion, s.silhouette, m.method
from _relstore_modes m
join _relstore_summaries s using (mode_id)
join _relstore_entities e on e.mode_id = s.mode_id and e.entity = s.medoid
order by m.mode_id, s.cluster;

create view blocks as
select r.run, b.object_cluster, b.setting_cluster, b.mean_value, b.relation, b.object_mode, b.setting_mode
from _relstore_runs r
join _relstore_blocks b using (run_id)
order by r.run_id, b.relation, b.object_cluster, b.setting_cluster;

create view merges as
select m.run, m.mode, t.step, a.id as a_id, t.a_step, b.id as b_id, t.b_step, t.height, t.size
from _relstore_modes m
join _relstore_merges t using (mode_id)
left join _relstore_entities a on a.mode_id = t.mode_id and a.entity = t.a_id
left join _relstore_entities b on b.mode_id = t.mode_id and b.entity = t.b_id
order by m.mode_id, t.step;

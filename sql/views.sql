-- The public interface, with the comments that SQL clients show. A store's views are rebuilt whenever this changes.
-- Every computed column has an alias, or DuckDB 1.x refuses the view. A view reads only private tables and views.

create view runs as
select
    r.run, r.measure, r.hybrid, r.rounds, r.hops, r.converged, r.exact, r.error, r.rank,
    (select min(m.recall) from _relstore_modes m where m.run_id = r.run_id) as recall,
    r.stale, r.tables, r.parameters, r.version, r.created_at, r.series, r.period,
    (
        select list(
            {'mode': m.mode, 'method': m.method, 'clusters': m.asked, 'seed': try_cast(m.seed as ubigint)}
            order by m.mode_id
        )
        from _relstore_modes m where m.run_id = r.run_id
    ) as groupings
from _relstore_runs r;

comment on view runs is 'One row for each stored result.';
comment on column runs.run is 'The run''s name.';
comment on column runs.measure is 'generalized, pearson, cosine, jaccard, lsa or ca.';
comment on column runs.hybrid is 'combined, context or smooth. NULL if no links were used.';
comment on column runs.rounds is 'Rounds asked for, or used to reach the limit. NULL for other measures.';
comment on column runs.hops is 'Depth of the smoothing. NULL for other runs.';
comment on column runs.converged is 'False if the solver stopped short of the limit.';
comment on column runs.exact is 'False if the run did not converge, or its start was cut to fewer dimensions than the exact answer needs.';
comment on column runs.error is 'Estimated largest gap to the exact similarities. NULL if unknown.';
comment on column runs.rank is 'Length of the vectors. NULL if the measure has none.';
comment on column runs.recall is 'Share of the true ten nearest that the neighbours hold, on a sample, for the worst mode. 1 if the search was exact.';
comment on column runs.stale is 'True once a table that the run was solved from has changed or gone. Other clients than relstore see a change by SQL after relstore''s next write.';
comment on column runs.tables is 'The tables that were solved.';
comment on column runs.parameters is 'The options, as JSON.';
comment on column runs.version is 'The relstore version that solved it.';
comment on column runs.created_at is 'When the run was stored, in UTC.';
comment on column runs.series is 'The name of the series that the run is one period of, or NULL.';
comment on column runs.period is 'That period, or NULL.';
comment on column runs.groupings is 'The options that repeat each mode''s clusters. They differ from parameters once one mode is grouped anew.';

create view entities as
select
    m.run, m.mode, e.id, e.ties, e.component,
    e."position"::double as "position", e.x::double as x, e.y::double as y, e.reason,
    c.silhouette::double as silhouette, c.stability::double as stability,
    c.position_low::double as position_low, c.position_high::double as position_high
from _relstore_modes m
join _relstore_entities e using (mode_id)
join _relstore_clusters c using (mode_id, entity);

comment on view entities is 'Every entity, with its place on the map.';
comment on column entities.run is 'The run''s name.';
comment on column entities.mode is 'The kind of entity, such as object or setting.';
comment on column entities.id is 'The entity''s id.';
comment on column entities.ties is 'Its number of values that are not 0.';
comment on column entities.component is 'Its connected part, from 1, largest first.';
comment on column entities."position" is 'How far it stands along the leading axis, before its vector is scaled to length 1. Generalized measure only.';
comment on column entities.x is 'First coordinate of the classical scaling of (1 - similarity) / 2.';
comment on column entities.y is 'Second coordinate of that map.';
comment on column entities.reason is 'Why it has no similarity. NULL if it has one.';
comment on column entities.silhouette is 'From -1 to 1: how much nearer it is to its own cluster than to the next.';
comment on column entities.stability is 'From 0 to 1: how reliably it stays in its cluster when the data is resampled. NULL until the run is assessed.';
comment on column entities.position_low is 'Lower end of the 95% interval for position. NULL until the run is assessed.';
comment on column entities.position_high is 'Upper end of that interval.';

create view embeddings as
select m.run, m.mode, e.id, e.vector
from _relstore_modes m
join _relstore_entities e using (mode_id)
where m.form = 'vectors'
union all
select m.run, m.mode, p.id, p.vector
from _relstore_modes m
join _relstore_profiles p using (mode_id)
where m.form = 'both';

comment on view embeddings is 'Vectors of length 1 or less, for the measures that have them.';
comment on column embeddings.run is 'The run''s name.';
comment on column embeddings.mode is 'The kind of entity, such as object or setting.';
comment on column embeddings.id is 'The entity''s id.';
comment on column embeddings.vector is 'Within a component, and without overlap, the dot product of two vectors is their similarity. NULL if undefined.';

create view _relstore_contents as
select
    mode_id, entity, id, defined,
    {'part': part, 'vector': vector, 'keys': keys, 'weights': weights, 'shift': shift} as content
from _relstore_profiles;

create view _relstore_whole_profiles as
select m.mode_id, m.run, m.mode, c.id, case when c.defined then {'content': c.content, 'blend': null} end as profile
from _relstore_modes m
join _relstore_contents c using (mode_id)
where m.form in ('profiles', 'both')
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

comment on view profiles is 'What pair_similarity(a.profile, b.profile) needs, for every measure. It scores a list of pairs quickly.';
comment on column profiles.run is 'The run''s name.';
comment on column profiles.mode is 'The kind of entity, such as object or setting.';
comment on column profiles.id is 'The entity''s id.';
comment on column profiles.profile is 'An opaque value. NULL if the entity has no similarity.';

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

comment on view similarities is 'Every ordered pair, computed on demand. Filter on a or b. For a list of pairs, join profiles twice.';
comment on column similarities.run is 'The run''s name.';
comment on column similarities.mode is 'The kind of entity, such as object or setting.';
comment on column similarities.a is 'One entity''s id.';
comment on column similarities.b is 'The other entity''s id.';
comment on column similarities.similarity is 'From -1 to 1. NULL if either entity has a reason in entities.';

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

comment on view neighbors is 'Each entity''s most similar others.';
comment on column neighbors.run is 'The run''s name.';
comment on column neighbors.mode is 'The kind of entity, such as object or setting.';
comment on column neighbors.id is 'The entity''s id.';
comment on column neighbors.rank is '1 for the nearest. In the limit, similarities that agree to three decimals are ordered by Pearson correlation.';
comment on column neighbors.neighbor is 'The neighbour''s id.';
comment on column neighbors.similarity is 'The similarity of the two.';

create view clusters as
select m.run, m.mode, e.id, c.cluster
from _relstore_modes m
join _relstore_entities e using (mode_id)
join _relstore_clusters c using (mode_id, entity);

comment on view clusters is 'Each entity''s group.';
comment on column clusters.run is 'The run''s name.';
comment on column clusters.mode is 'The kind of entity, such as object or setting.';
comment on column clusters.id is 'The entity''s id.';
comment on column clusters.cluster is 'From 1, largest first. NULL if the entity has no similarity.';

create view cluster_summary as
select m.run, m.mode, s.cluster, s.size, e.id as medoid, s.cohesion, s.silhouette, m.method, s.stability
from _relstore_modes m
join _relstore_summaries s using (mode_id)
join _relstore_entities e on e.mode_id = s.mode_id and e.entity = s.medoid
order by m.mode_id, s.cluster;

comment on view cluster_summary is 'One row for each cluster.';
comment on column cluster_summary.run is 'The run''s name.';
comment on column cluster_summary.mode is 'The kind of entity, such as object or setting.';
comment on column cluster_summary.cluster is 'The cluster''s number.';
comment on column cluster_summary.size is 'Its number of members.';
comment on column cluster_summary.medoid is 'The member that is most similar to the others.';
comment on column cluster_summary.cohesion is 'Mean similarity of two different members. NULL for a single member.';
comment on column cluster_summary.silhouette is 'Mean silhouette of its members under the distance sqrt(2 - 2 * similarity), sampled on large runs.';
comment on column cluster_summary.method is 'The clustering method.';
comment on column cluster_summary.stability is 'From 0 to 1: how well the cluster comes back when the data is resampled. NULL until the run is assessed.';

create view blocks as
select r.run, b.object_cluster, b.setting_cluster, b.mean_value, b.relation, b.object_mode, b.setting_mode
from _relstore_runs r
join _relstore_blocks b using (run_id)
order by r.run_id, b.relation, b.object_cluster, b.setting_cluster;

comment on view blocks is 'The table reduced to its clusters.';
comment on column blocks.run is 'The run''s name.';
comment on column blocks.object_cluster is 'The cluster of the rows.';
comment on column blocks.setting_cluster is 'The cluster of the columns.';
comment on column blocks.mean_value is 'Mean of the values as ingested, with absent cells as 0.';
comment on column blocks.relation is 'The table that the block belongs to.';
comment on column blocks.object_mode is 'The mode of the rows.';
comment on column blocks.setting_mode is 'The mode of the columns.';

create view merges as
select m.run, m.mode, t.step, a.id as a_id, t.a_step, b.id as b_id, t.b_step, t.height, t.size
from _relstore_modes m
join _relstore_merges t using (mode_id)
left join _relstore_entities a on a.mode_id = t.mode_id and a.entity = t.a_id
left join _relstore_entities b on b.mode_id = t.mode_id and b.entity = t.b_id
order by m.mode_id, t.step;

comment on view merges is 'The merge tree of average linkage or Ward''s method. Each side of a merge is an entity or an earlier step.';
comment on column merges.run is 'The run''s name.';
comment on column merges.mode is 'The kind of entity, such as object or setting.';
comment on column merges.step is 'From 1, by rising height.';
comment on column merges.a_id is 'The entity on one side, or NULL.';
comment on column merges.a_step is 'The earlier step on that side, or NULL.';
comment on column merges.b_id is 'The entity on the other side, or NULL.';
comment on column merges.b_step is 'The earlier step on the other side, or NULL.';
comment on column merges.height is 'Mean of 1 - similarity for average linkage; Ward''s distance for Ward.';
comment on column merges.size is 'The number of entities under this step.';

create view cluster_counts as
select m.run, m.mode, c.clusters, c.score, c.chosen
from _relstore_modes m
join _relstore_counts c using (mode_id)
order by m.mode_id, c.clusters;

comment on view cluster_counts is 'The numbers of clusters that were tried.';
comment on column cluster_counts.run is 'The run''s name.';
comment on column cluster_counts.mode is 'The kind of entity, such as object or setting.';
comment on column cluster_counts.clusters is 'A number of clusters.';
comment on column cluster_counts.score is 'Its score. Higher is better.';
comment on column cluster_counts.chosen is 'True for the number that was used.';

create view cluster_traits as
select m.run, m.mode, t.cluster, t.rank, t.trait_mode, t.trait, t.share_in, t.share_out, t.mean_in, t.mean_out, t.basis
from _relstore_modes m
join _relstore_traits t using (mode_id)
order by m.mode_id, t.cluster, t.rank;

comment on view cluster_traits is 'What sets each cluster apart.';
comment on column cluster_traits.run is 'The run''s name.';
comment on column cluster_traits.mode is 'The kind of entity, such as object or setting.';
comment on column cluster_traits.cluster is 'The cluster''s number.';
comment on column cluster_traits.rank is '1 for its most telling trait.';
comment on column cluster_traits.trait_mode is 'The mode that the trait belongs to.';
comment on column cluster_traits.trait is 'The trait''s id.';
comment on column cluster_traits.share_in is 'Share of the members that have it.';
comment on column cluster_traits.share_out is 'Share of the other entities that have it.';
comment on column cluster_traits.mean_in is 'Its mean value among the members.';
comment on column cluster_traits.mean_out is 'Its mean value among the others.';
comment on column cluster_traits.basis is 'Where the difference shows: share for ties, mean for answers and amounts.';

create view significance as
select m.run, m.mode, s.statistic, s.observed, s.expected, s.p_value, s.draws, s.relation, s.null_model
from _relstore_modes m
join _relstore_significance s using (mode_id)
order by m.mode_id, s.statistic;

comment on view significance is 'Whether the groups beat chance. Filled by assess.';
comment on column significance.run is 'The run''s name.';
comment on column significance.mode is 'The kind of entity, such as object or setting.';
comment on column significance.statistic is 'What was measured.';
comment on column significance.observed is 'Its value on the data.';
comment on column significance.expected is 'Its mean on the random tables.';
comment on column significance.p_value is 'How often chance does as well.';
comment on column significance.draws is 'The number of random tables.';
comment on column significance.relation is 'The table that was tested; of several, the one that stands out most.';
comment on column significance.null_model is 'What the random tables keep: margins, degrees or answers.';

create view trajectories as
select m.run, r.series, r.period, m.mode, e.id, c.cluster, e."position"::double as "position", c.moved
from _relstore_runs r
join _relstore_modes m using (run_id)
join _relstore_entities e using (mode_id)
join _relstore_clusters c using (mode_id, entity)
where r.series is not null
order by m.mode_id, e.entity;

comment on view trajectories is 'Each entity in each period of a series.';
comment on column trajectories.run is 'The run''s name.';
comment on column trajectories.mode is 'The kind of entity, such as object or setting.';
comment on column trajectories.series is 'The series'' name.';
comment on column trajectories.period is 'The period.';
comment on column trajectories.id is 'The entity''s id.';
comment on column trajectories.cluster is 'Its group. A group keeps its number from period to period.';
comment on column trajectories."position" is 'Its position, oriented alike in every period.';
comment on column trajectories.moved is 'True if it changed group in this period.';

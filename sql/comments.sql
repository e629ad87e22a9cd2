-- What SQL clients show about the views.

comment on view runs is 'One row for each stored result.';
comment on column runs.run is 'The run''s name.';
comment on column runs.measure is 'generalized, pearson, cosine, jaccard or lsa.';
comment on column runs.hybrid is 'combined, context or smooth. NULL if no links were used.';
comment on column runs.rounds is 'Rounds asked for, or used to reach the limit. NULL for other measures.';
comment on column runs.hops is 'Depth of the smoothing. NULL for other runs.';
comment on column runs.converged is 'False if the solver stopped short of the limit.';
comment on column runs.exact is 'False if the run did not converge, or its start was cut to fewer dimensions than the exact answer needs.';
comment on column runs.error is 'Estimated largest gap to the exact similarities. NULL if unknown.';
comment on column runs.rank is 'Length of the vectors. NULL if the measure has none.';
comment on column runs.recall is 'Share of the true ten nearest that the neighbours hold, on a sample, for the worst mode. 1 if the search was exact.';
comment on column runs.stale is 'True once a table that the run was solved from has been appended to, replaced or dropped.';
comment on column runs.tables is 'The tables that were solved.';
comment on column runs.parameters is 'The options, as JSON.';
comment on column runs.version is 'The relstore version that solved it.';
comment on column runs.created_at is 'When the run was stored, in UTC.';

comment on view similarities is 'Every ordered pair, computed on demand. Filter on a or b. For a list of pairs, join profiles twice.';
comment on column similarities.run is 'The run''s name.';
comment on column similarities.mode is 'The kind of entity, such as object or setting.';
comment on column similarities.a is 'One entity''s id.';
comment on column similarities.b is 'The other entity''s id.';
comment on column similarities.similarity is 'From -1 to 1. NULL if either entity has a reason in entities.';

comment on view neighbors is 'Each entity''s most similar others.';
comment on column neighbors.run is 'The run''s name.';
comment on column neighbors.mode is 'The kind of entity, such as object or setting.';
comment on column neighbors.id is 'The entity''s id.';
comment on column neighbors.rank is '1 for the nearest. In the limit, similarities that agree to three decimals are ordered by Pearson correlation.';
comment on column neighbors.neighbor is 'The neighbour''s id.';
comment on column neighbors.similarity is 'The similarity of the two.';

comment on view clusters is 'Each entity''s group.';
comment on column clusters.run is 'The run''s name.';
comment on column clusters.mode is 'The kind of entity, such as object or setting.';
comment on column clusters.id is 'The entity''s id.';
comment on column clusters.cluster is 'From 1, largest first. NULL if the entity has no similarity.';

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

comment on view embeddings is 'Unit vectors, for the measures that have them.';
comment on column embeddings.run is 'The run''s name.';
comment on column embeddings.mode is 'The kind of entity, such as object or setting.';
comment on column embeddings.id is 'The entity''s id.';
comment on column embeddings.vector is 'Within a component, the dot product of two vectors is their similarity. NULL if undefined.';

comment on view profiles is 'What pair_similarity(a.profile, b.profile) needs, for every measure. It scores a list of pairs quickly.';
comment on column profiles.run is 'The run''s name.';
comment on column profiles.mode is 'The kind of entity, such as object or setting.';
comment on column profiles.id is 'The entity''s id.';
comment on column profiles.profile is 'An opaque value. NULL if the entity has no similarity.';

comment on view cluster_summary is 'One row for each cluster.';
comment on column cluster_summary.run is 'The run''s name.';
comment on column cluster_summary.mode is 'The kind of entity, such as object or setting.';
comment on column cluster_summary.cluster is 'The cluster''s number.';
comment on column cluster_summary.size is 'Its number of members.';
comment on column cluster_summary.medoid is 'The member that is most similar to the others.';
comment on column cluster_summary.cohesion is 'Mean similarity of two different members. NULL for a single member.';
comment on column cluster_summary.silhouette is 'Mean silhouette of its members under the distance sqrt(2 - 2 * similarity), sampled on large runs.';
comment on column cluster_summary.method is 'The clustering method.';

comment on view blocks is 'The table reduced to its clusters.';
comment on column blocks.run is 'The run''s name.';
comment on column blocks.object_cluster is 'The cluster of the rows.';
comment on column blocks.setting_cluster is 'The cluster of the columns.';
comment on column blocks.mean_value is 'Mean of the values as ingested, with absent cells as 0.';
comment on column blocks.relation is 'The table that the block belongs to.';
comment on column blocks.object_mode is 'The mode of the rows.';
comment on column blocks.setting_mode is 'The mode of the columns.';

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

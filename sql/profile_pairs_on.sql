-- The branch of `similarities` for sparse measures and hybrids. Planning it takes about as long as scanning
-- a million vectors, so a store has it only while it holds such a run. See profile_pairs_off.sql.
create view _relstore_profile_pairs as
select a.run, a.mode, a.id as a, b.id as b, pair_similarity(a.profile, b.profile) as similarity
from _relstore_whole_profiles a
join _relstore_whole_profiles b using (mode_id);

-- Stands in for profile_pairs_on.sql while every run has vectors.
create view _relstore_profile_pairs as
select ''::varchar as run, ''::varchar as mode, ''::varchar as a, ''::varchar as b, 0::double as similarity
where false;

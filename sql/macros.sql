-- No macro names a table: under ATTACH, it would look for that table in the caller's database.

-- float32 sums are off by about 1e-6, so anything closer to ±1 is ±1.
create macro _relstore_bounded(s) as
    case when s > 0.999999 then 1 when s < -0.999999 then -1 else s::double end;

-- `keys` is two rows' keys, merged in order, so a shared key stands twice in a row.
create macro _relstore_merged_dot(merged) as coalesce(list_sum([
    merged.weights[i] * merged.weights[i + 1]
    for i in range(1, len(merged.keys))
    if merged.keys[i] = merged.keys[i + 1]
]), 0);

-- A one-element list comprehension stands for "let", so that each value is computed once.
create macro _relstore_sparse_dot(a, b) as case
    when not list_has_any(a.keys, b.keys) then 0
    else [
        _relstore_merged_dot(merged)
        for merged in [
            {'keys': list_select(a.keys || b.keys, places), 'weights': list_select(a.weights || b.weights, places)}
            for places in [list_grade_up(a.keys || b.keys)]
        ]
    ][1]
end;

-- Content similarity of two profiles: a term from their vectors plus one from their keys. A missing term is 0.
-- `|| []` copies a vector out of its struct, where DuckDB 2.0 can take leftover memory for NULL elements.
create macro _relstore_content(a, b) as case
    when a.vector is not null and b.vector is not null
        then least(list_dot_product(a.vector || [], b.vector || []), case when a.part <> b.part then 0 else 1 end)
    else 0
end + case
    when a.weights is not null and b.weights is not null
        then _relstore_sparse_dot(a, b) - a.shift * b.shift
    when a.keys is not null and b.keys is not null
        then (len(a.keys) + len(b.keys)) / list_unique(a.keys || b.keys) - 1
    else 0
end;

-- The similarity of two rows of the view `profiles`, for every measure and hybrid.
create macro pair_similarity(a, b) as [
    _relstore_bounded(s)
    for s in [case
        when a is null or b is null then null
        when a.blend is null then _relstore_content(a.content, b.content)
        else (
            list_sum([linked.weight * _relstore_content(a.content, linked.content) for linked in b.blend])
            + list_sum([linked.weight * _relstore_content(linked.content, b.content) for linked in a.blend])
        ) / 2
    end]
][1];

"""What changed since the last different data."""

from crashrisk_pipeline.store import Connection, Tables, has_table, identifier

TOP_HOTSPOTS = 20


def find_changes(db: Connection) -> Tables:
    """Also returns the crashes and top list of now and before, which the next run finds in the schema `previous`."""
    db.execute("create view seen as from crashes")
    if has_table(db, "top_sites", "screening"):
        db.execute("create view top as select site_id, name, 'screening' as list from screening.top_sites")
    else:
        db.execute(
            "create view top as select location_id as site_id, name, 'hotspots' as list "
            f"from hotspots order by rank, location_id limit {TOP_HOTSPOTS}"
        )
    if not has_table(db, "seen", "previous"):
        before = "main.{}"
    elif db.sql(f"{_crash_changes(db, 'previous.seen')} limit 1").fetchall():
        before = "previous.{}"
    else:  # the same data again, so what was new stays new
        before = "previous.{}_before"
    seen_before, top_before = before.format("seen"), before.format("top")
    changes = f"""
        with crash_changes as ({_crash_changes(db, seen_before)}),
        moves as (
            select if(old.site_id is null, 'entered', 'left') as kind, coalesce(top.name, old.name) as subject
            from top full join {top_before} old using (site_id)
            where (top.site_id is null or old.site_id is null)
                and exists (from crash_changes)
                and exists (from top join {top_before} earlier using (list))
        )
        select kind, year::text as subject, array_to_string(min(crash_id, 5), ', ') as detail, count(*) as count
        from crash_changes group by kind, year
        union all by name select *, 1 as count from moves
        order by all
    """
    return {
        "changes": db.sql(changes),
        "seen": db.table("seen"),
        "top": db.table("top"),
        "seen_before": db.sql(f"from {seen_before}"),
        "top_before": db.sql(f"from {top_before}"),
    }


def _crash_changes(db: Connection, before: str) -> str:
    """A column that was only now listed revises nothing."""
    shared = [identifier(name) for name in db.table("seen").columns if name in db.sql(f"from {before}").columns]
    content = f"select year, crash_id, hash({', '.join(shared)}) as content from"
    return f"""
        select case when old.content is null then 'new' when new.content is null then 'removed' else 'revised' end kind,
            year, crash_id
        from ({content} seen) new full join ({content} {before}) old using (year, crash_id)
        where old.content is distinct from new.content
    """

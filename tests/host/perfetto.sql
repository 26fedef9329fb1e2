-- SPDX-License-Identifier: GPL-2.0
-- What Perfetto made of a trace: "TRACK|NS|VALUE" for a counter, "TRACK|FROM|TO|NAME ARGUMENT..."
-- for a slice, and "FAULT|COUNT" for whatever it could not import.
WITH path AS (
	SELECT track.id, coalesce(parent.name || '/' || track.name,
				  'thread ' || thread.tid || ' ' || thread.name, '?') AS name
	FROM track
	LEFT JOIN track AS parent ON parent.id = track.parent_id
	LEFT JOIN thread_track ON thread_track.id = track.id
	LEFT JOIN thread ON thread.utid = thread_track.utid
)
SELECT path.name || '|' || ts || '|' || value AS line
FROM counter JOIN path ON path.id = track_id
WHERE track_id NOT IN (SELECT id FROM perf_counter_track)
UNION ALL
SELECT path.name || '|' || ts || '|' || (ts + dur) || '|' || slice.name ||
	coalesce(' ' || extract_arg(arg_set_id, 'debug.cycles_u') ||
		 ' ' || extract_arg(arg_set_id, 'debug.cycles_k') ||
		 ' ' || extract_arg(arg_set_id, 'debug.instructions_u') ||
		 ' ' || extract_arg(arg_set_id, 'debug.instructions_k'), '')
FROM slice JOIN path ON path.id = track_id
UNION ALL
SELECT name || '|' || value FROM stats WHERE severity != 'info' AND value != 0;

BEGIN TRANSACTION;
CREATE TABLE "kept_activity" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_alerts" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_time TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_aliases" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_audit" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_time TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_breaches" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_catalog" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_host TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_control" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_cursors" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_due TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_format" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_format" VALUES('format',182095275186414,'{"stamp":182095275186414,"version":2,"prefix":"kept_","upgrade":{"total":11,"done":4,"after":"6a1d4a10:cacfdbb4fbf4-6a1d4a10"}}');
CREATE TABLE "kept_incidents" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_leases" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_ledger" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_slot TEXT, 
	by_task TEXT, 
	by_status TEXT, 
	unsettled TEXT, 
	task_id TEXT NOT NULL, 
	task TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	slot BIGINT NOT NULL, 
	through BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	source TEXT NOT NULL, 
	count BIGINT NOT NULL, 
	owed BOOLEAN NOT NULL, 
	given_up BOOLEAN NOT NULL, 
	attempt_limit BIGINT NOT NULL, 
	retry_wait DOUBLE, 
	best_effort BOOLEAN NOT NULL, 
	retry_at DOUBLE, 
	owner TEXT NOT NULL, 
	tried_at BIGINT NOT NULL, 
	request TEXT NOT NULL, 
	cancelling TEXT NOT NULL, 
	told_to_stop BOOLEAN NOT NULL, 
	overdue BOOLEAN NOT NULL, 
	warning TEXT NOT NULL, 
	timing TEXT, 
	reason TEXT, 
	params TEXT, 
	secret_params TEXT, 
	uses TEXT, 
	"after" TEXT, 
	earlier_attempts TEXT, 
	host TEXT, 
	started_at DOUBLE, 
	attempt_status TEXT, 
	finished_at DOUBLE, 
	exit_code BIGINT, 
	error TEXT, 
	summary TEXT, 
	output_size BIGINT, 
	cpu_seconds DOUBLE, 
	peak_memory BIGINT, 
	attempts BIGINT NOT NULL, 
	cause TEXT, 
	PRIMARY KEY (id), 
	CONSTRAINT kept_ledger_status_check CHECK (status = 'cancelled' OR status = 'deferred' OR status = 'failed' OR status = 'interrupted' OR status = 'lost' OR status = 'missed' OR status = 'queued' OR status = 'resolved' OR status = 'running' OR status = 'skipped' OR status = 'succeeded' OR status = 'timed_out' OR status = 'waiting'), 
	CONSTRAINT kept_ledger_source_check CHECK (source = 'backfill' OR source = 'catchup' OR source = 'manual' OR source = 'scheduled'), 
	CONSTRAINT kept_ledger_attempt_status_check CHECK (attempt_status = 'cancelled' OR attempt_status = 'deferred' OR attempt_status = 'failed' OR attempt_status = 'interrupted' OR attempt_status = 'lost' OR attempt_status = 'missed' OR attempt_status = 'queued' OR attempt_status = 'resolved' OR attempt_status = 'running' OR attempt_status = 'skipped' OR attempt_status = 'succeeded' OR attempt_status = 'timed_out' OR attempt_status = 'waiting'), 
	CONSTRAINT kept_ledger_slots_check CHECK (through >= slot AND count > 0), 
	CONSTRAINT kept_ledger_owed_check CHECK (NOT (owed = 1 AND (status = 'queued' OR status = 'resolved' OR status = 'succeeded'))), 
	CONSTRAINT kept_ledger_attempts_check CHECK ((attempts > 0) = (started_at IS NOT NULL))
);
INSERT INTO "kept_ledger" VALUES('c98eed7c9fa0-69f3ed00',182095275186414,'69f3ed00:c98eed7c9fa0-69f3ed00','c98eed7c9fa0:69f3ed00:69f3ed00','interrupted:69f3ed00:c98eed7c9fa0-69f3ed00','given_up:c98eed7c9fa0-69f3ed00','c98eed7c9fa0','old','old@web-0',1777593600,1777593600,'interrupted','scheduled',1,0,1,0,NULL,0,NULL,'',0,'','ops',1,1,'a hook failed',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-0',1777593600.0,'interrupted',NULL,NULL,'told to stop','',8,NULL,NULL,1,NULL);
INSERT INTO "kept_ledger" VALUES('c98eed7c9fa0-69f4c04a-s0001',182095275186414,'69f4c04a:c98eed7c9fa0-69f4c04a-s0001','c98eed7c9fa0:69f4c04a:69f4c04a-s0001','missed:69f4c04a:c98eed7c9fa0-69f4c04a-s0001',NULL,'c98eed7c9fa0','old','old@web-0',1777647690,1777647690,'missed','scheduled',1,0,0,0,NULL,0,NULL,'',0,'','',0,0,'','{"expression":"0 0 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "kept_ledger" VALUES('756657a9fbeb-6a1d4a10',182095275186414,'6a1d4a10:756657a9fbeb-6a1d4a10','756657a9fbeb:6a1d4a10:6a1d4a10','failed:6a1d4a10:756657a9fbeb-6a1d4a10','open:756657a9fbeb-6a1d4a10','756657a9fbeb','export','export',1780304400,1780304400,'failed','scheduled',1,1,0,3,NULL,0,1780304700.0,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780304400.0,'failed',1780304400.0,1,'','',0,NULL,NULL,1,NULL);
INSERT INTO "kept_ledger" VALUES('cacfdbb4fbf4-6a1d4a10',182095275186414,'6a1d4a10:cacfdbb4fbf4-6a1d4a10','cacfdbb4fbf4:6a1d4a10:6a1d4a10',NULL,NULL,'cacfdbb4fbf4','billing','billing',1780304400,1780304400,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780304400.0,'succeeded',1780304400.0,0,'','',0,NULL,NULL,1,NULL);
CREATE TABLE "kept_locks" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_outages" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_start TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_output" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	in_order TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_output" VALUES('c98eed7c9fa0-69f3ed00:0001:000000000000',183512080547023,'c98eed7c9fa0-69f3ed00:0001:000000000000','{"id":"c98eed7c9fa0-69f3ed00:0001:000000000000","stamp":183512080547023,"offset":0,"text":"\u001b[31mno\n"}');
CREATE TABLE "kept_periods" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_id TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_servers" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_tick TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_tasks" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_name TEXT, 
	by_source TEXT, 
	by_revision TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_v1_audit" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_time TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_audit" VALUES('6a1d744000000-8aa849fc',183512080547023,'6a1d744000000-8aa849fc','{"id":"6a1d744000000-8aa849fc","stamp":183512080547023,"at":1780315200.0,"user":"ops","host":"laptop","via":"cli","action":"run-now","target":"report","detail":"run 2519405ba388-6a1d7440-x603b"}');
INSERT INTO "kept_v1_audit" VALUES('6a1d744000000-5e869d6f',183512080547023,'6a1d744000000-5e869d6f','{"id":"6a1d744000000-5e869d6f","stamp":183512080547023,"at":1780315200.0,"user":"ops","host":"laptop","via":"cli","action":"interrupt"}');
CREATE TABLE "kept_v1_catalog" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_catalog" VALUES('catalog',183512080547023,'{"stamp":183512080547023,"releases":{"6b055cd48d5f":["cacfdbb4fbf4-b7c7e4e2","901f531ef9fd-ac999afb","2519405ba388-ac999afb","756657a9fbeb-c7b6a85b"]}}');
CREATE TABLE "kept_v1_control" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_control" VALUES('control',183512080547023,'{"stamp":183512080547023,"environment":"production","pause":{"since":1780300800.0,"by":"ops","reason":"a deploy","until":1780302600.0},"task_pauses":{"report":{"since":1780300800.0,"by":"ops","reason":"a deploy","until":1780302600.0}},"maintenance":{"since":1780300800.0,"by":"ops","reason":"a deploy","until":1780302600.0},"interrupts":1,"news":[{"paused":true,"task":"report","reason":"a deploy"}],"findings":[{"alarms":[["no server ticked for 1h","",""]],"lost":[],"outage":[1780297200.0,1780300800.0]}],"pruned_at":1780304400.0}');
CREATE TABLE "kept_v1_cursors" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_due TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_cursors" VALUES('cacfdbb4fbf4-b7c7e4e2',183512080547023,'6a1d8250:cacfdbb4fbf4-b7c7e4e2','{"id":"cacfdbb4fbf4-b7c7e4e2","stamp":183512080547023,"start":1780318800,"due":1780318800,"stretch":"cacfdbb4fbf4-6a1d5820-s25c2","since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
INSERT INTO "kept_v1_cursors" VALUES('901f531ef9fd-ac999afb',183512080547023,'6a1ec5c0:901f531ef9fd-ac999afb','{"id":"901f531ef9fd-ac999afb","stamp":183512080547023,"start":1780401600,"due":1780401600,"since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
INSERT INTO "kept_v1_cursors" VALUES('2519405ba388-ac999afb',183512080547023,'6a1ec5c0:2519405ba388-ac999afb','{"id":"2519405ba388-ac999afb","stamp":183512080547023,"start":1780401600,"due":1780401600,"since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
INSERT INTO "kept_v1_cursors" VALUES('756657a9fbeb-c7b6a85b',183512080547023,'6a1e9b90:756657a9fbeb-c7b6a85b','{"id":"756657a9fbeb-c7b6a85b","stamp":183512080547023,"start":1780390800,"due":1780390800,"since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
CREATE TABLE "kept_v1_leases" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_leases" VALUES('01f9044126af92f4',183512080547023,'{"id":"01f9044126af92f4","stamp":183512080547023,"host":"web-1","process":{"boot":"boot-1","namespace":"pid:[1]","pid":4242,"birth":"17"},"expires_at":1780315380.0,"release":"r","stopping":true,"reprieved":true}');
CREATE TABLE "kept_v1_ledger" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_slot TEXT, 
	by_task TEXT, 
	by_status TEXT, 
	unsettled TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_ledger" VALUES('cacfdbb4fbf4-6a1d4a10',183512080547023,'6a1d4a10:cacfdbb4fbf4-6a1d4a10','cacfdbb4fbf4:6a1d4a10:6a1d4a10',NULL,NULL,'{"id":"cacfdbb4fbf4-6a1d4a10","stamp":183512080547023,"task_id":"cacfdbb4fbf4","task":"billing","key":"billing","slot":1780304400,"through":1780304400,"status":"succeeded","attempts":[{"host":"web-1","started_at":1780304400.0,"status":"succeeded","finished_at":1780304400.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_v1_ledger" VALUES('756657a9fbeb-6a1d4a10',183512080547023,'6a1d4a10:756657a9fbeb-6a1d4a10','756657a9fbeb:6a1d4a10:6a1d4a10','failed:6a1d4a10:756657a9fbeb-6a1d4a10','open:756657a9fbeb-6a1d4a10','{"id":"756657a9fbeb-6a1d4a10","stamp":183512080547023,"task_id":"756657a9fbeb","task":"export","key":"export","slot":1780304400,"through":1780304400,"status":"failed","owed":true,"attempts":[{"host":"web-1","started_at":1780304400.0,"status":"failed","finished_at":1780304400.0,"exit_code":1}],"attempt_limit":3,"retry_at":1780304700.0}');
INSERT INTO "kept_v1_ledger" VALUES('cacfdbb4fbf4-6a1d5820-s25c2',183512080547023,'6a1d6630:cacfdbb4fbf4-6a1d5820-s25c2','cacfdbb4fbf4:6a1d6630:6a1d5820-s25c2','missed:6a1d6630:cacfdbb4fbf4-6a1d5820-s25c2','open:cacfdbb4fbf4-6a1d5820-s25c2','{"id":"cacfdbb4fbf4-6a1d5820-s25c2","stamp":183512080547023,"task_id":"cacfdbb4fbf4","task":"billing","key":"billing","slot":1780308000,"through":1780311600,"status":"missed","timing":{"expression":"0 * * * *","zone":"Europe/Berlin","windows":[[21600,79200,true]]},"count":2,"owed":true,"cause":"downtime","reason":"no tick came in time"}');
INSERT INTO "kept_v1_ledger" VALUES('cacfdbb4fbf4-6a1d7440',183512080547023,'6a1d7440:cacfdbb4fbf4-6a1d7440','cacfdbb4fbf4:6a1d7440:6a1d7440',NULL,NULL,'{"id":"cacfdbb4fbf4-6a1d7440","stamp":183512080547023,"task_id":"cacfdbb4fbf4","task":"billing","key":"billing","slot":1780315200,"through":1780315200,"status":"succeeded","attempts":[{"host":"web-1","started_at":1780315200.0,"status":"succeeded","finished_at":1780315200.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_v1_ledger" VALUES('2519405ba388-6a1d7440',183512080547023,'6a1d7440:2519405ba388-6a1d7440','2519405ba388:6a1d7440:6a1d7440',NULL,'open:2519405ba388-6a1d7440','{"id":"2519405ba388-6a1d7440","stamp":183512080547023,"task_id":"2519405ba388","task":"report","key":"report","slot":1780315200,"through":1780315200,"status":"waiting","owed":true,"owner":"01f9044126af92f4"}');
INSERT INTO "kept_v1_ledger" VALUES('901f531ef9fd-6a1d7440',183512080547023,'6a1d7440:901f531ef9fd-6a1d7440','901f531ef9fd:6a1d7440:6a1d7440',NULL,'open:901f531ef9fd-6a1d7440','{"id":"901f531ef9fd-6a1d7440","stamp":183512080547023,"task_id":"901f531ef9fd","task":"backup","key":"backup","slot":1780315200,"through":1780315200,"status":"running","attempts":[{"host":"web-1","started_at":1780315200.0}],"attempt_limit":3,"owner":"01f9044126af92f4"}');
INSERT INTO "kept_v1_ledger" VALUES('2519405ba388-6a1d7440-x603b',183512080547023,'6a1d7440:2519405ba388-6a1d7440-x603b','2519405ba388:6a1d7440:6a1d7440-x603b',NULL,'open:2519405ba388-6a1d7440-x603b','{"id":"2519405ba388-6a1d7440-x603b","stamp":183512080547023,"task_id":"2519405ba388","task":"report","key":"report","slot":1780315200,"through":1780315200,"status":"waiting","source":"manual","owed":true,"request":"4427d0119eda"}');
INSERT INTO "kept_v1_ledger" VALUES('c98eed7c9fa0-69f3ed00',183512080547023,'69f3ed00:c98eed7c9fa0-69f3ed00','c98eed7c9fa0:69f3ed00:69f3ed00','interrupted:69f3ed00:c98eed7c9fa0-69f3ed00','given_up:c98eed7c9fa0-69f3ed00','{"id":"c98eed7c9fa0-69f3ed00","stamp":183512080547023,"task_id":"c98eed7c9fa0","task":"old","key":"old@web-0","slot":1777593600,"through":1777593600,"status":"interrupted","given_up":true,"attempts":[{"host":"web-0","started_at":1777593600,"status":"interrupted","error":"told to stop","output_size":8}],"cancelling":"ops","told_to_stop":true,"overdue":true,"warning":"a hook failed"}');
INSERT INTO "kept_v1_ledger" VALUES('c98eed7c9fa0-69f4c04a-s0001',183512080547023,'69f4c04a:c98eed7c9fa0-69f4c04a-s0001','c98eed7c9fa0:69f4c04a:69f4c04a-s0001','missed:69f4c04a:c98eed7c9fa0-69f4c04a-s0001',NULL,'{"id":"c98eed7c9fa0-69f4c04a-s0001","stamp":183512080547023,"task_id":"c98eed7c9fa0","task":"old","key":"old@web-0","slot":1777647690,"through":1777647690,"status":"missed","timing":{"expression":"0 0 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]}}');
CREATE TABLE "kept_v1_locks" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_locks" VALUES('c3e88d87c013',183512080547023,'{"id":"c3e88d87c013","stamp":183512080547023,"task":"backup","run_id":"901f531ef9fd-6a1d7440","owner":"01f9044126af92f4","host":"web-1","acquired_at":1780315200.0,"expires_at":1780401600.0}');
CREATE TABLE "kept_v1_outages" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_start TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_outages" VALUES('6a1d4a10',183512080547023,'6a1d4a10','{"id":"6a1d4a10","stamp":183512080547023,"start":1780304400.0,"end":1780315200.0}');
CREATE TABLE "kept_v1_periods" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_id TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_periods" VALUES('402b58dd9cc5',183512080547023,'402b58dd9cc5','{"id":"402b58dd9cc5","stamp":183512080547023,"task":"old","key":"2026-05","owner":"gone","completed_at":1777593601.0}');
CREATE TABLE "kept_v1_servers" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_tick TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_servers" VALUES('90a044daab30',183512080547023,'6a1d7440:90a044daab30','{"id":"90a044daab30","stamp":183512080547023,"host":"web-1","first_tick":1780304400.0,"last_tick":1780315200.0,"version":"0.1.0","schedule_path":"/srv/shop/schedule.py","schedule_digest":"6b055cd48d5f","releases":{"6b055cd48d5f":{"file":"schedule.py","last_tick":1780315200.0,"passed_over":0}},"boot":"boot-1","rules":{"auto_catch_up":false,"min_gap_minutes":2,"max_attempts":3,"retry_after_minutes":5,"max_occurrences":50,"outage_after_minutes":10,"prune_after_days":90,"keep_runs":10000,"lease_seconds":180,"shutdown_seconds":5},"uid":1000}');
INSERT INTO "kept_v1_servers" VALUES('c10211fe48e3',183512080547023,'00000000:c10211fe48e3','{"id":"c10211fe48e3","stamp":183512080547023,"host":"web-0","skew":1.5,"releases":{"r":{"file":"old.py","last_tick":1777593600,"passed_over":1}},"load_error":"old.py:1: no such module","load_failure":["old.py",1777593600.0],"refusal":"its clock is wrong","stopped":true,"silence_announced":true}');
CREATE TABLE "kept_v1_tasks" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_tasks" VALUES('cacfdbb4fbf4',183512080547023,'{"id":"cacfdbb4fbf4","stamp":183512080547023,"key":"billing","name":"billing","kind":"exec","timing":{"expression":"0 * * * *","zone":"Europe/Berlin","windows":[[21600,79200,true]]},"summary":"true","place":"world.py:35","replay":{},"since":1780304400.0}');
INSERT INTO "kept_v1_tasks" VALUES('901f531ef9fd',183512080547023,'{"id":"901f531ef9fd","stamp":183512080547023,"key":"backup","name":"backup","kind":"exec","timing":{"expression":"0 12 * * *"},"summary":"true","place":"world.py:35","replay":{},"lock_minutes":1440.0,"since":1780304400.0}');
INSERT INTO "kept_v1_tasks" VALUES('2519405ba388',183512080547023,'{"id":"2519405ba388","stamp":183512080547023,"key":"report","name":"report","kind":"exec","timing":{"expression":"0 12 * * *"},"summary":"true","place":"world.py:35","since":1780304400.0}');
INSERT INTO "kept_v1_tasks" VALUES('756657a9fbeb',183512080547023,'{"id":"756657a9fbeb","stamp":183512080547023,"key":"export","name":"export","kind":"exec","timing":{"expression":"0 9 * * *"},"summary":"true","place":"world.py:35","replay":{},"since":1780304400.0}');
INSERT INTO "kept_v1_tasks" VALUES('c98eed7c9fa0',183512080547023,'{"id":"c98eed7c9fa0","stamp":183512080547023,"key":"old@web-0","name":"old","kind":"call","timing":{"expression":"0 0 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"summary":"shop.old","description":"Zoë''s \"old\" task, 100% gone 🎉","place":"schedule.py:3","jitter_seconds":5,"replay":{"max_attempts":2,"max_occurrences":10,"latest_only":true,"in_order":true,"within_seconds":3600.0},"lock_minutes":5.0,"background":true,"timeout_seconds":60.0,"warn_after_minutes":0.5,"even_when_paused":true,"even_in_maintenance":true,"own_host":"web-0","hosts":["web-0"],"dormant":"it runs on web-0","at_boot":true,"stores_output":false,"conditional":true,"has_before":true,"has_after":true,"since":1777507200.0,"retired_at":1777680000.0,"pruned_through":1777593599}');
CREATE TABLE "kept_v1_troubles" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_v1_troubles" VALUES('756657a9fbeb',183512080547023,'{"id":"756657a9fbeb","stamp":183512080547023,"run_id":"756657a9fbeb-6a1d4a10","slot":1780304400,"status":"failed","failures":1,"alerted_at":1780304400.0}');
INSERT INTO "kept_v1_troubles" VALUES('c98eed7c9fa0',183512080547023,'{"id":"c98eed7c9fa0","stamp":183512080547023,"run_id":"c98eed7c9fa0-69f3ed00","slot":1777593600,"locked_out":1,"alerted_give_up":true,"folded":2}');
CREATE INDEX "kept_output_in_order" ON "kept_output" (in_order) WHERE in_order IS NOT NULL;
CREATE INDEX "kept_v1_ledger_by_slot" ON "kept_v1_ledger" ("by_slot");
CREATE INDEX "kept_v1_audit_by_time" ON "kept_v1_audit" ("by_time");
CREATE INDEX "kept_tasks_by_source" ON "kept_tasks" (by_source) WHERE by_source IS NOT NULL;
CREATE INDEX "kept_tasks_by_revision" ON "kept_tasks" (by_revision) WHERE by_revision IS NOT NULL;
CREATE INDEX "kept_tasks_by_name" ON "kept_tasks" (by_name) WHERE by_name IS NOT NULL;
CREATE INDEX "kept_ledger_by_task" ON "kept_ledger" (by_task) WHERE by_task IS NOT NULL;
CREATE INDEX "kept_ledger_by_status" ON "kept_ledger" (by_status) WHERE by_status IS NOT NULL;
CREATE INDEX "kept_ledger_by_slot" ON "kept_ledger" (by_slot) WHERE by_slot IS NOT NULL;
CREATE INDEX "kept_ledger_unsettled" ON "kept_ledger" (unsettled) WHERE unsettled IS NOT NULL;
CREATE INDEX "kept_cursors_by_due" ON "kept_cursors" (by_due) WHERE by_due IS NOT NULL;
CREATE INDEX "kept_catalog_by_host" ON "kept_catalog" (by_host) WHERE by_host IS NOT NULL;
CREATE INDEX "kept_servers_by_tick" ON "kept_servers" (by_tick) WHERE by_tick IS NOT NULL;
CREATE INDEX "kept_outages_by_start" ON "kept_outages" (by_start) WHERE by_start IS NOT NULL;
CREATE INDEX "kept_audit_by_time" ON "kept_audit" (by_time) WHERE by_time IS NOT NULL;
CREATE INDEX "kept_periods_by_id" ON "kept_periods" (by_id) WHERE by_id IS NOT NULL;
CREATE INDEX "kept_alerts_by_time" ON "kept_alerts" (by_time) WHERE by_time IS NOT NULL;
CREATE VIEW "kept_runs" AS SELECT "kept_ledger".id, "kept_ledger".task, datetime("kept_ledger".slot, 'unixepoch') AS slot, datetime("kept_ledger".through, 'unixepoch') AS through, "kept_ledger".status, "kept_ledger".source, "kept_ledger".owed, "kept_ledger".given_up, "kept_ledger".attempts, "kept_ledger".host, strftime('%Y-%m-%d %H:%M:%f', "kept_ledger".started_at, 'unixepoch') AS started_at, strftime('%Y-%m-%d %H:%M:%f', "kept_ledger".finished_at, 'unixepoch') AS finished_at, "kept_ledger".exit_code, "kept_ledger".count AS slot_count, "kept_ledger".finished_at - "kept_ledger".started_at AS seconds, nullif("kept_ledger".error, '') AS error, nullif("kept_ledger".summary, '') AS summary, "kept_ledger".cpu_seconds, "kept_ledger".peak_memory, "kept_ledger".cause, "kept_ledger".reason, "kept_ledger".params, "kept_ledger".task_id 
FROM "kept_ledger";
COMMIT;

BEGIN TRANSACTION;
CREATE TABLE "kept_activity" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_alerts" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_time TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_alerts" VALUES('6a1d4a1000000-07a192f2',5850735210548,'6a1d4a1000000-07a192f2','{"id":"6a1d4a1000000-07a192f2","stamp":5850735210548,"at":1780304400.0,"topic":"failure","headline":"export failed for 2026-06-01T09:00:00Z, exit 1, attempt 1 of 3","task_id":"756657a9fbeb","task":"export","host":"web-1","run_id":"756657a9fbeb-6a1d4a10","attempt":1,"incident":"756657a9fbeb"}');
INSERT INTO "kept_alerts" VALUES('6a1d744000000-1a4edcc9',5850735210548,'6a1d744000000-1a4edcc9','{"id":"6a1d744000000-1a4edcc9","stamp":5850735210548,"at":1780315200.0,"topic":"outage","headline":"no server ticked schedule.py for 3h","detail":"From 2026-06-01T09:00:00Z to 2026-06-01T12:00:00Z.\n2 slots were missed, and 2 of them are owed.\nbilling: 2 missed, 2 owed"}');
CREATE TABLE "kept_aliases" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_audit" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_time TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_audit" VALUES('6a1d744000000-9c0273d1',5850735210548,'6a1d744000000-9c0273d1','{"id":"6a1d744000000-9c0273d1","stamp":5850735210548,"at":1780315200.0,"user":"ops","host":"laptop","via":"cli","action":"run-now","target":"report","detail":"run 2519405ba388-6a1d7440-x0000"}');
INSERT INTO "kept_audit" VALUES('6a1d744000000-fd715bdd',5850735210548,'6a1d744000000-fd715bdd','{"id":"6a1d744000000-fd715bdd","stamp":5850735210548,"at":1780315200.0,"user":"ops","host":"laptop","via":"cli","action":"interrupt"}');
CREATE TABLE "kept_breaches" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_catalog" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_host TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_catalog" VALUES('c48daeba4ea5',5850735210548,'-:c48daeba4ea5','{"id":"c48daeba4ea5","stamp":5850735210548,"schedule":"schedule.py","buckets":{"ec2":"9b3e021afc14","3ff":"0057635ce428","c42":"75c784ca5728","428":"4279209f8719"},"size":4}');
CREATE TABLE "kept_control" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_control" VALUES('control',5850735210548,'{"stamp":5850735210548,"state_id":"e52fbfb60ef2d867","environment":"production","interrupts":1,"revision":1,"tasks_revision":1,"parked_under":{"schedule.py":"8f97c87747a5"},"pruned_at":1780304400.0}');
CREATE TABLE "kept_format" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_format" VALUES('format',53434155089915,'{"stamp":53434155089915,"version":3,"prefix":"kept_"}');
CREATE TABLE "kept_incidents" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_incidents" VALUES('756657a9fbeb',5850735210548,'{"id":"756657a9fbeb","stamp":5850735210548,"run_id":"756657a9fbeb-6a1d4a10","slot":1780304400,"status":"failed","failures":1,"failed_slots":1,"alerted_at":1780304400.0,"alerted_failure":true}');
CREATE TABLE "kept_leases" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_leases" VALUES('1a92b2480bd0e3d8',5850735210548,'{"id":"1a92b2480bd0e3d8","stamp":5850735210548,"host":"web-1","process":{"boot":"boot-1","namespace":"pid:[1]","pid":4242,"birth":"17"},"expires_at":1780315380.0,"reprieved":true}');
CREATE TABLE "kept_ledger" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_slot TEXT, 
	by_task TEXT, 
	by_status TEXT, 
	unsettled TEXT, 
	by_wait TEXT, 
	by_wake TEXT, 
	by_key TEXT, 
	task_id TEXT NOT NULL, 
	task TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	slot BIGINT NOT NULL, 
	through BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	"trigger" TEXT NOT NULL, 
	count BIGINT NOT NULL, 
	previous_slot BIGINT, 
	owed BOOLEAN NOT NULL, 
	given_up BOOLEAN NOT NULL, 
	released BOOLEAN NOT NULL, 
	attempt_limit BIGINT NOT NULL, 
	retry_wait DOUBLE, 
	best_effort BOOLEAN NOT NULL, 
	retry_at DOUBLE, 
	owner TEXT NOT NULL, 
	follows TEXT NOT NULL, 
	waiting_since BIGINT NOT NULL, 
	awaited_as TEXT NOT NULL, 
	tried_at BIGINT NOT NULL, 
	request TEXT NOT NULL, 
	retried BOOLEAN NOT NULL, 
	forced BOOLEAN NOT NULL, 
	for_later BOOLEAN NOT NULL, 
	run_key TEXT NOT NULL, 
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
	parked TEXT, 
	backfill TEXT, 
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
	CONSTRAINT kept_ledger_status_check CHECK (status = 'cancelled' OR status = 'deferred' OR status = 'failed' OR status = 'interrupted' OR status = 'lost' OR status = 'missed' OR status = 'queued' OR status = 'resolved' OR status = 'running' OR status = 'skipped' OR status = 'succeeded' OR status = 'timed_out' OR status = 'upcoming' OR status = 'waiting'), 
	CONSTRAINT kept_ledger_trigger_check CHECK ("trigger" = 'backfill' OR "trigger" = 'catchup' OR "trigger" = 'manual' OR "trigger" = 'scheduled'), 
	CONSTRAINT kept_ledger_attempt_status_check CHECK (attempt_status = 'cancelled' OR attempt_status = 'deferred' OR attempt_status = 'failed' OR attempt_status = 'interrupted' OR attempt_status = 'lost' OR attempt_status = 'missed' OR attempt_status = 'queued' OR attempt_status = 'resolved' OR attempt_status = 'running' OR attempt_status = 'skipped' OR attempt_status = 'succeeded' OR attempt_status = 'timed_out' OR attempt_status = 'upcoming' OR attempt_status = 'waiting'), 
	CONSTRAINT kept_ledger_slots_check CHECK (through >= slot AND count > 0), 
	CONSTRAINT kept_ledger_owed_check CHECK (NOT (owed = 1 AND (status = 'queued' OR status = 'resolved' OR status = 'succeeded'))), 
	CONSTRAINT kept_ledger_attempts_check CHECK ((attempts > 0) = (started_at IS NOT NULL))
);
INSERT INTO "kept_ledger" VALUES('cacfdbb4fbf4-6a1d4a10',5850735210548,'6a1d4a10:cacfdbb4fbf4-6a1d4a10','cacfdbb4fbf4:6a1d4a10:6a1d4a10',NULL,NULL,NULL,NULL,NULL,'cacfdbb4fbf4','billing','billing',1780304400,1780304400,'succeeded','scheduled',1,1780300800,0,0,0,3,NULL,0,NULL,'','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780304400.0,'succeeded',1780304400.0,0,'','',0,NULL,NULL,1,NULL);
INSERT INTO "kept_ledger" VALUES('756657a9fbeb-6a1d4a10',5850735210548,'6a1d4a10:756657a9fbeb-6a1d4a10','756657a9fbeb:6a1d4a10:6a1d4a10','failed:6a1d4a10:756657a9fbeb-6a1d4a10','parked:756657a9fbeb-6a1d4a10',NULL,'6a1e9b90:756657a9fbeb-6a1d4a10',NULL,'756657a9fbeb','export','export',1780304400,1780304400,'failed','scheduled',1,1780218000,1,0,0,3,NULL,0,1780304700.0,'','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,'{"until":1780390800.0}',NULL,NULL,'web-1',1780304400.0,'failed',1780304400.0,1,'','',0,NULL,NULL,1,NULL);
INSERT INTO "kept_ledger" VALUES('cacfdbb4fbf4-6a1d5820-s0857',5850735210548,'6a1d6630:cacfdbb4fbf4-6a1d5820-s0857','cacfdbb4fbf4:6a1d6630:6a1d5820-s0857','missed:6a1d6630:cacfdbb4fbf4-6a1d5820-s0857','parked:cacfdbb4fbf4-6a1d5820-s0857',NULL,'6a1ea9a0:cacfdbb4fbf4-6a1d5820-s0857',NULL,'cacfdbb4fbf4','billing','billing',1780308000,1780311600,'missed','scheduled',2,1780304400,1,0,0,0,NULL,0,NULL,'','',0,'',0,'',0,0,0,'','',0,0,'','{"expression":"0 * * * *","zone":"Europe/Berlin","windows":[[21600,79200,true]]}','{"cause":"downtime"}',NULL,NULL,NULL,NULL,'{"until":1780394400.0}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'downtime');
INSERT INTO "kept_ledger" VALUES('cacfdbb4fbf4-6a1d7440',5850735210548,'6a1d7440:cacfdbb4fbf4-6a1d7440','cacfdbb4fbf4:6a1d7440:6a1d7440',NULL,NULL,NULL,NULL,NULL,'cacfdbb4fbf4','billing','billing',1780315200,1780315200,'succeeded','scheduled',1,1780311600,0,0,0,3,NULL,0,NULL,'','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780315200.0,'succeeded',1780315200.0,0,'','',0,NULL,NULL,1,NULL);
INSERT INTO "kept_ledger" VALUES('901f531ef9fd-6a1d7440',5850735210548,'6a1d7440:901f531ef9fd-6a1d7440','901f531ef9fd:6a1d7440:6a1d7440',NULL,'open:901f531ef9fd-6a1d7440',NULL,NULL,NULL,'901f531ef9fd','backup','backup',1780315200,1780315200,'running','scheduled',1,1780228800,0,0,0,3,NULL,0,NULL,'1a92b2480bd0e3d8','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780315200.0,'running',NULL,NULL,'','',0,NULL,NULL,1,NULL);
INSERT INTO "kept_ledger" VALUES('2519405ba388-6a1d7440',5850735210548,'6a1d7440:2519405ba388-6a1d7440','2519405ba388:6a1d7440:6a1d7440',NULL,'open:2519405ba388-6a1d7440',NULL,NULL,NULL,'2519405ba388','report','report',1780315200,1780315200,'waiting','scheduled',1,1780228800,1,0,0,0,NULL,0,NULL,'1a92b2480bd0e3d8','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "kept_ledger" VALUES('2519405ba388-6a1d7440-x0000',5850735210548,'6a1d7440:2519405ba388-6a1d7440-x0000','2519405ba388:6a1d7440:6a1d7440-x0000',NULL,'open:2519405ba388.6a1d7440-x0000',NULL,NULL,NULL,'2519405ba388','report','report',1780315200,1780315200,'waiting','manual',1,NULL,1,0,0,0,NULL,0,NULL,'','',1780315200,'',0,'8b13eed287eb',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
CREATE TABLE "kept_locks" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_locks" VALUES('c3e88d87c013',5850735210548,'{"id":"c3e88d87c013","stamp":5850735210548,"task":"backup","run_id":"901f531ef9fd-6a1d7440","owner":"1a92b2480bd0e3d8","host":"web-1","acquired_at":1780315200.0,"expires_at":1780401600.0}');
CREATE TABLE "kept_once_keys" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_task TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_outages" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_start TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_outages" VALUES('6a1d4a10',5850735210548,'6a1d4a10','{"id":"6a1d4a10","stamp":5850735210548,"start":1780304400.0,"end":1780315200.0}');
CREATE TABLE "kept_output" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	in_order TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_sample_activity" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_activity" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"at":1780315200.1234567,"running":{"a":{"cpu_percent":1780315200.1234567,"memory":77,"progress":{"done":1780315200.1234567,"total":1780315200.1234567,"note":"sample"}}},"waiting":{"a":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77,"earlier":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77}}},"behind":"sample","stalled":"sample"}');
CREATE TABLE "kept_sample_alerts" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_time TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_alerts" VALUES('sample',108142914926167,'sample','{"id":"sample","stamp":108142914926167,"at":1780315200.1234567,"topic":"restore","headline":"sample","detail":"sample","summary":"sample","task_id":"sample","task":"sample","host":"sample","run_id":"sample","attempt":77,"incident":"sample","folded":77,"deliveries":{"a":{"done":true,"next_try":1780315200.1234567,"failures":77,"error":"sample"}}}');
CREATE TABLE "kept_sample_aliases" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_aliases" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"ledgers":[["sample","sample"],["sample","sample"]]}');
CREATE TABLE "kept_sample_audit" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_time TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_audit" VALUES('sample',108142914926167,'sample','{"id":"sample","stamp":108142914926167,"at":1780315200.1234567,"user":"sample","host":"sample","via":"sample","action":"sample","target":"sample","detail":"sample","tasks":{"a":["sample","sample"]}}');
CREATE TABLE "kept_sample_breaches" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_breaches" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"slot":77,"deadline":77,"alerted_at":1780315200.1234567}');
CREATE TABLE "kept_sample_catalog" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_host TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_catalog" VALUES('sample',108142914926167,'1d1d495880b0:sample','{"id":"sample","stamp":108142914926167,"schedule":"sample","dynamic_source":"sample","host":"sample","buckets":{"a":"sample"},"size":77,"mass_loss":true}');
CREATE TABLE "kept_sample_control" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_control" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"state_id":"sample","environment":"sample","pause":{"since":1780315200.1234567,"by":"sample","reason":"sample","until":1780315200.1234567,"task":"sample"},"task_pauses":{"a":{"since":1780315200.1234567,"by":"sample","reason":"sample","until":1780315200.1234567,"task":"sample"}},"tag_pauses":{"a":{"since":1780315200.1234567,"by":"sample","reason":"sample","until":1780315200.1234567,"task":"sample"}},"maintenance":{"since":1780315200.1234567,"by":"sample","reason":"sample","until":1780315200.1234567,"task":"sample"},"interrupts":77,"notices":[{"type":"Skipped","row":{"id":"sample","stamp":77,"task_id":"sample","task":"sample","key":"sample","slot":77,"through":77,"status":"failed","trigger":"catchup","timing":{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true,"union":[{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true},{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true}]},"count":77,"previous_slot":77,"owed":true,"given_up":true,"reason":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77,"earlier":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77}},"released":true,"params":{"a":"sample"},"secret_params":{"a":"sample"},"attempts":[{"host":"sample","started_at":1780315200.1234567,"status":"failed","finished_at":1780315200.1234567,"exit_code":77,"error":"sample","summary":"sample","output_size":77,"cpu_seconds":1780315200.1234567,"peak_memory":77},{"host":"sample","started_at":1780315200.1234567,"status":"failed","finished_at":1780315200.1234567,"exit_code":77,"error":"sample","summary":"sample","output_size":77,"cpu_seconds":1780315200.1234567,"peak_memory":77}],"attempt_limit":77,"retry_wait":1780315200.1234567,"best_effort":true,"retry_at":1780315200.1234567,"owner":"sample","uses":["sample","sample"],"after":["sample","sample"],"follows":"sample","waiting_since":77,"parked":{"until":1780315200.1234567,"under":"sample"},"awaited_as":"sample","tried_at":77,"request":"sample","retried":true,"forced":true,"backfill":{"id":"sample","at":77,"size":77,"parallel":77,"after":["sample","sample"]},"for_later":true,"run_key":"sample","cancelling":"sample","told_to_stop":true,"overdue":true,"warning":"sample"}},{"type":"Lost","row":{"id":"sample","stamp":77,"task_id":"sample","task":"sample","key":"sample","slot":77,"through":77,"status":"failed","trigger":"catchup","timing":{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true,"union":[{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true},{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true}]},"count":77,"previous_slot":77,"owed":true,"given_up":true,"reason":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77,"earlier":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77}},"released":true,"params":{"a":"sample"},"secret_params":{"a":"sample"},"attempts":[{"host":"sample","started_at":1780315200.1234567,"status":"failed","finished_at":1780315200.1234567,"exit_code":77,"error":"sample","summary":"sample","output_size":77,"cpu_seconds":1780315200.1234567,"peak_memory":77},{"host":"sample","started_at":1780315200.1234567,"status":"failed","finished_at":1780315200.1234567,"exit_code":77,"error":"sample","summary":"sample","output_size":77,"cpu_seconds":1780315200.1234567,"peak_memory":77}],"attempt_limit":77,"retry_wait":1780315200.1234567,"best_effort":true,"retry_at":1780315200.1234567,"owner":"sample","uses":["sample","sample"],"after":["sample","sample"],"follows":"sample","waiting_since":77,"parked":{"until":1780315200.1234567,"under":"sample"},"awaited_as":"sample","tried_at":77,"request":"sample","retried":true,"forced":true,"backfill":{"id":"sample","at":77,"size":77,"parallel":77,"after":["sample","sample"]},"for_later":true,"run_key":"sample","cancelling":"sample","told_to_stop":true,"overdue":true,"warning":"sample"}},{"type":"OutageFound","start":1780315200.1234567,"end":1780315200.1234567},{"type":"Paused","task":"sample","reason":"sample"},{"type":"Continued","task":"sample"}],"revision":77,"tasks_revision":77,"identity":"sample","restore":{"noticed_at":1780315200.1234567,"backup_at":1780315200.1234567,"until":77,"evidence":"sample","holding":true,"settled":true,"new_tasks_from":1780315200.1234567,"doubt_ends":77,"task_doubt_ends":{"a":77}},"restores":77,"queues":{"a":77},"parked_under":{"a":"sample"},"pruned_at":1780315200.1234567,"swept_through":1780315200.1234567,"deletion_count":77}');
CREATE TABLE "kept_sample_format" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_format" VALUES('format',135262500695635,'{"stamp":135262500695635,"version":3,"prefix":"kept_sample_"}');
CREATE TABLE "kept_sample_incidents" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_incidents" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"run_id":"sample","slot":77,"status":"failed","failures":77,"failed_slots":77,"locked_out":77,"alerted_at":1780315200.1234567,"alerted_failure":true,"alerted_give_up":true,"folded":77,"ack":{"by":"sample","until":1780315200.1234567,"reason":"sample","ending":"sample"},"risk_deadline":77}');
CREATE TABLE "kept_sample_leases" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_leases" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"host":"sample","process":{"boot":"sample","namespace":"sample","pid":77,"birth":"sample"},"expires_at":1780315200.1234567,"release":"sample","stopping":true,"reprieved":true}');
CREATE TABLE "kept_sample_ledger" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_slot TEXT, 
	by_task TEXT, 
	by_status TEXT, 
	unsettled TEXT, 
	by_wait TEXT, 
	by_wake TEXT, 
	by_key TEXT, 
	task_id TEXT NOT NULL, 
	task TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	slot BIGINT NOT NULL, 
	through BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	"trigger" TEXT NOT NULL, 
	count BIGINT NOT NULL, 
	previous_slot BIGINT, 
	owed BOOLEAN NOT NULL, 
	given_up BOOLEAN NOT NULL, 
	released BOOLEAN NOT NULL, 
	attempt_limit BIGINT NOT NULL, 
	retry_wait DOUBLE, 
	best_effort BOOLEAN NOT NULL, 
	retry_at DOUBLE, 
	owner TEXT NOT NULL, 
	follows TEXT NOT NULL, 
	waiting_since BIGINT NOT NULL, 
	awaited_as TEXT NOT NULL, 
	tried_at BIGINT NOT NULL, 
	request TEXT NOT NULL, 
	retried BOOLEAN NOT NULL, 
	forced BOOLEAN NOT NULL, 
	for_later BOOLEAN NOT NULL, 
	run_key TEXT NOT NULL, 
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
	parked TEXT, 
	backfill TEXT, 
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
	CONSTRAINT kept_sample_ledger_status_check CHECK (status = 'cancelled' OR status = 'deferred' OR status = 'failed' OR status = 'interrupted' OR status = 'lost' OR status = 'missed' OR status = 'queued' OR status = 'resolved' OR status = 'running' OR status = 'skipped' OR status = 'succeeded' OR status = 'timed_out' OR status = 'upcoming' OR status = 'waiting'), 
	CONSTRAINT kept_sample_ledger_trigger_check CHECK ("trigger" = 'backfill' OR "trigger" = 'catchup' OR "trigger" = 'manual' OR "trigger" = 'scheduled'), 
	CONSTRAINT kept_sample_ledger_attempt_status_check CHECK (attempt_status = 'cancelled' OR attempt_status = 'deferred' OR attempt_status = 'failed' OR attempt_status = 'interrupted' OR attempt_status = 'lost' OR attempt_status = 'missed' OR attempt_status = 'queued' OR attempt_status = 'resolved' OR attempt_status = 'running' OR attempt_status = 'skipped' OR attempt_status = 'succeeded' OR attempt_status = 'timed_out' OR attempt_status = 'upcoming' OR attempt_status = 'waiting'), 
	CONSTRAINT kept_sample_ledger_slots_check CHECK (through >= slot AND count > 0), 
	CONSTRAINT kept_sample_ledger_owed_check CHECK (NOT (owed = 1 AND (status = 'queued' OR status = 'resolved' OR status = 'succeeded'))), 
	CONSTRAINT kept_sample_ledger_attempts_check CHECK ((attempts > 0) = (started_at IS NOT NULL))
);
INSERT INTO "kept_sample_ledger" VALUES('sample',108142914926167,'0000004d:sample','sample:0000004d:','failed:0000004d:sample','parked:sample','sample:sample','00000000:sample','sample:sample:sample','sample','sample','sample',77,77,'failed','catchup',77,77,1,1,1,77,1.78031520012345671654e+09,1,1.78031520012345671654e+09,'sample','sample',77,'sample',77,'sample',1,1,1,'sample','sample',1,1,'sample','{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true,"union":[{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true},{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true}]}','{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77,"earlier":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77}}','{"a":"sample"}','{"a":"sample"}','["sample","sample"]','["sample","sample"]','{"until":1780315200.1234567,"under":"sample"}','{"id":"sample","at":77,"size":77,"parallel":77,"after":["sample","sample"]}','[{"host":"sample","started_at":1780315200.1234567,"status":"failed","finished_at":1780315200.1234567,"exit_code":77,"error":"sample","summary":"sample","output_size":77,"cpu_seconds":1780315200.1234567,"peak_memory":77}]','sample',1.78031520012345671654e+09,'failed',1.78031520012345671654e+09,77,'sample','sample',77,1.78031520012345671654e+09,77,2,'downtime');
CREATE TABLE "kept_sample_locks" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_locks" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"task":"sample","run_id":"sample","owner":"sample","host":"sample","acquired_at":1780315200.1234567,"expires_at":1780315200.1234567,"of_backfill":true}');
CREATE TABLE "kept_sample_once_keys" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_task TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_once_keys" VALUES('sample',108142914926167,'1d1d495880b0:sample','{"id":"sample","stamp":108142914926167,"task":"sample","holder":{"id":"sample","stamp":77,"host":"sample","process":{"boot":"sample","namespace":"sample","pid":77,"birth":"sample"},"expires_at":1780315200.1234567,"release":"sample","stopping":true,"reprieved":true},"completed_at":1780315200.1234567}');
CREATE TABLE "kept_sample_outages" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_start TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_outages" VALUES('sample',108142914926167,'sample','{"id":"sample","stamp":108142914926167,"start":1780315200.1234567,"end":1780315200.1234567}');
CREATE TABLE "kept_sample_output" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	in_order TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_output" VALUES('sample',108142914926167,'sample','{"id":"sample","stamp":108142914926167,"offset":77,"text":"sample"}');
CREATE TABLE "kept_sample_schedules" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_schedules" VALUES('sample',108142914926167,'{"id":"sample","stamp":108142914926167,"name":"sample","host":"sample","path":"sample","zone":"sample","last_tick":1780315200.1234567,"outage_after":1780315200.1234567,"releases":{"a":{"first":1780315200.1234567,"last":1780315200.1234567,"host":"sample"}},"answers":{"a":{"at":1780315200.1234567,"previous_at":1780315200.1234567,"invalid":{"a":"sample"},"invalid_count":77}},"clashes":{"a":{"task":"sample","owner":"sample","catalog":"sample","same_command":true}},"missed_since":1780315200.1234567,"down":true,"stranded":["sample","sample"],"stranded_count":77}');
CREATE TABLE "kept_sample_servers" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_tick TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_servers" VALUES('sample',108142914926167,'6a1d7440:sample','{"id":"sample","stamp":108142914926167,"host":"sample","first_tick":1780315200.1234567,"last_tick":1780315200.1234567,"skew":1780315200.1234567,"version":"sample","schedules":{"a":{"path":"sample","digest":"sample","last_tick":1780315200.1234567,"heard_at":1780315200.1234567,"load_error":"sample","source_errors":{"a":"sample"},"unread_sources":["sample","sample"]}},"boots":{"a":"sample"},"ticks":77,"rules":{"a":true},"sends_alerts":true,"uid":77,"behind_alerted_at":1780315200.1234567,"refusal":"sample","stopped":true,"silence_announced":true}');
CREATE TABLE "kept_sample_tasks" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_name TEXT, 
	by_source TEXT, 
	by_revision TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_tasks" VALUES('sample',108142914926167,'f10b76c3:sample','1d1d495880b0:sample','000000004d:sample','{"id":"sample","stamp":108142914926167,"key":"sample","name":"sample","kind":"exec","timing":{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true,"union":[{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true},{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true}]},"summary":"sample","description":"sample","place":"sample","jitter_seconds":77,"replay":{"max_attempts":77,"max_occurrences":77,"latest_only":true,"in_order":true,"within_seconds":1780315200.1234567},"retry":{"attempts":77,"wait":1780315200.1234567,"factor":1780315200.1234567,"max_wait":1780315200.1234567},"needs":["sample","sample"],"uses":[{"name":"sample","limit":77},{"name":"sample","limit":77}],"done_by":{"seconds":77,"is_time_of_day":true},"alert_after":77,"has_own_alerts":true,"tags":["sample","sample"],"params":[{"name":"sample","type":"bool","default":"sample","choices":["sample",77,1780315200.1234567,true]},{"name":"sample","type":"bool","default":"sample","choices":["sample",77,1780315200.1234567,true]}],"named":true,"renamed_from":["sample","sample"],"first_name":"sample","merged":[["sample","sample"],["sample","sample"]],"merged_into":"sample","dynamic_source":"sample","order":77,"lock_minutes":1780315200.1234567,"background":true,"reuse_worker":true,"timeout_seconds":1780315200.1234567,"warn_after_minutes":1780315200.1234567,"even_when_paused":true,"even_in_maintenance":true,"own_host":"sample","per_host":true,"hosts":["sample","sample"],"dormant":"sample","error":"sample","at_boot":true,"stores_output":false,"conditional":true,"has_before":true,"has_after":true,"since":1780315200.1234567,"schedules":["sample","sample"],"revision":77,"retired_at":1780315200.1234567,"pruned_through":77}');
CREATE TABLE "kept_sample_timelines" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_due TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_sample_timelines" VALUES('sample',108142914926167,'1d1d495880b0:0000004d:sample','{"id":"sample","stamp":108142914926167,"periods":[{"since":77,"timing":{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true,"union":[{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true},{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true}]},"reason":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77,"earlier":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77}}},{"since":77,"timing":{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true,"union":[{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true},{"expression":"sample","zone":"sample","repeat_seconds":77,"windows":[[77,77,true],[77,77,true]],"except_days":[77,77],"seconds":"sample","years":"sample","celery":true,"interval":[77,"day"],"business_day":77,"roll":77,"holidays":[77,77],"weekend":[77,77],"workdays":[77,77],"starts":77,"ends":77,"once":77,"by_hand":true}]},"reason":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77,"earlier":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77}}}],"recorded_until":77,"offset":77,"rows_until":77,"stretch":"sample","deadlines_from":77,"away":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77,"earlier":{"cause":"downtime","by":"sample","note":"sample","task":"sample","run_id":"sample","host":"sample","at":77,"seconds":1780315200.1234567,"count":77}},"retires_at":77,"host":"sample","due":77}');
CREATE TABLE "kept_schedules" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_schedules" VALUES('738f573f8c59',5850735210548,'{"id":"738f573f8c59","stamp":5850735210548,"name":"schedule.py","path":"schedule.py","zone":"UTC","last_tick":1780315200.0,"outage_after":600.0,"releases":{"68c6d3863e0c":{"first":1780315200.0,"last":1780315200.0,"host":"web-1"}}}');
CREATE TABLE "kept_servers" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_tick TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_servers" VALUES('90a044daab30',5850735210548,'6a1d7440:90a044daab30','{"id":"90a044daab30","stamp":5850735210548,"host":"web-1","first_tick":1780304400.0,"last_tick":1780315200.0,"version":"0.3.0","schedules":{"schedule.py":{"path":"/srv/shop/schedule.py","digest":"68c6d3863e0c","last_tick":1780315200.0,"heard_at":1780315200.0}},"boots":{"schedule.py":"boot-1"},"ticks":2,"rules":{"auto_catch_up":false,"min_gap_minutes":2,"max_attempts":3,"retry_after_minutes":5,"max_occurrences":50,"outage_after_minutes":10,"prune_after_days":90,"keep_runs":10000,"lease_seconds":180,"shutdown_seconds":5,"max_running":500,"max_workers":32},"uid":1000}');
CREATE TABLE "kept_tasks" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_name TEXT, 
	by_source TEXT, 
	by_revision TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_tasks" VALUES('901f531ef9fd',5850735210548,'3ff0d1ac:901f531ef9fd','-:901f531ef9fd','0000000001:901f531ef9fd','{"id":"901f531ef9fd","stamp":5850735210548,"key":"backup","name":"backup","kind":"exec","timing":{"expression":"0 12 * * *"},"summary":"true","place":"world.py:38","replay":{},"named":true,"order":1,"lock_minutes":1440.0,"since":1780304400.0,"schedules":["schedule.py"],"revision":1}');
INSERT INTO "kept_tasks" VALUES('756657a9fbeb',5850735210548,'428c1694:756657a9fbeb','-:756657a9fbeb','0000000001:756657a9fbeb','{"id":"756657a9fbeb","stamp":5850735210548,"key":"export","name":"export","kind":"exec","timing":{"expression":"0 9 * * *"},"summary":"true","place":"world.py:38","replay":{},"named":true,"order":3,"since":1780304400.0,"schedules":["schedule.py"],"revision":1}');
INSERT INTO "kept_tasks" VALUES('2519405ba388',5850735210548,'c42f7784:2519405ba388','-:2519405ba388','0000000001:2519405ba388','{"id":"2519405ba388","stamp":5850735210548,"key":"report","name":"report","kind":"exec","timing":{"expression":"0 12 * * *"},"summary":"true","place":"world.py:38","named":true,"order":2,"since":1780304400.0,"schedules":["schedule.py"],"revision":1}');
INSERT INTO "kept_tasks" VALUES('cacfdbb4fbf4',5850735210548,'ec224caa:cacfdbb4fbf4','-:cacfdbb4fbf4','0000000001:cacfdbb4fbf4','{"id":"cacfdbb4fbf4","stamp":5850735210548,"key":"billing","name":"billing","kind":"exec","timing":{"expression":"0 * * * *","zone":"Europe/Berlin","windows":[[21600,79200,true]]},"summary":"true","place":"world.py:38","replay":{},"named":true,"since":1780304400.0,"schedules":["schedule.py"],"revision":1}');
CREATE TABLE "kept_timelines" (
	id TEXT NOT NULL, 
	stamp_3 BIGINT NOT NULL, 
	by_due TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_timelines" VALUES('901f531ef9fd',5850735210548,'-:6a1ec5c0:901f531ef9fd','{"id":"901f531ef9fd","stamp":5850735210548,"periods":[{"since":1780304400,"timing":{"expression":"0 12 * * *"}}],"recorded_until":1780315201,"due":1780401600}');
INSERT INTO "kept_timelines" VALUES('756657a9fbeb',5850735210548,'-:6a1e9b90:756657a9fbeb','{"id":"756657a9fbeb","stamp":5850735210548,"periods":[{"since":1780304400,"timing":{"expression":"0 9 * * *"}}],"recorded_until":1780304401,"due":1780390800}');
INSERT INTO "kept_timelines" VALUES('2519405ba388',5850735210548,'-:6a1ec5c0:2519405ba388','{"id":"2519405ba388","stamp":5850735210548,"periods":[{"since":1780304400,"timing":{"expression":"0 12 * * *"}}],"recorded_until":1780315201,"due":1780401600}');
INSERT INTO "kept_timelines" VALUES('cacfdbb4fbf4',5850735210548,'-:6a1d8250:cacfdbb4fbf4','{"id":"cacfdbb4fbf4","stamp":5850735210548,"periods":[{"since":1780304400,"timing":{"expression":"0 * * * *","zone":"Europe/Berlin","windows":[[21600,79200,true]]}}],"recorded_until":1780315201,"offset":7200,"stretch":"cacfdbb4fbf4-6a1d5820-s0857","due":1780318800}');
CREATE INDEX "kept_tasks_by_name" ON "kept_tasks" (by_name) WHERE by_name IS NOT NULL;
CREATE INDEX "kept_tasks_by_source" ON "kept_tasks" (by_source) WHERE by_source IS NOT NULL;
CREATE INDEX "kept_tasks_by_revision" ON "kept_tasks" (by_revision) WHERE by_revision IS NOT NULL;
CREATE INDEX "kept_ledger_unsettled" ON "kept_ledger" (unsettled) WHERE unsettled IS NOT NULL;
CREATE INDEX "kept_ledger_by_wait" ON "kept_ledger" (by_wait) WHERE by_wait IS NOT NULL;
CREATE INDEX "kept_ledger_by_wake" ON "kept_ledger" (by_wake) WHERE by_wake IS NOT NULL;
CREATE INDEX "kept_ledger_by_key" ON "kept_ledger" (by_key) WHERE by_key IS NOT NULL;
CREATE INDEX "kept_ledger_by_task" ON "kept_ledger" (by_task) WHERE by_task IS NOT NULL;
CREATE INDEX "kept_ledger_by_slot" ON "kept_ledger" (by_slot) WHERE by_slot IS NOT NULL;
CREATE INDEX "kept_ledger_by_status" ON "kept_ledger" (by_status) WHERE by_status IS NOT NULL;
CREATE INDEX "kept_timelines_by_due" ON "kept_timelines" (by_due) WHERE by_due IS NOT NULL;
CREATE INDEX "kept_catalog_by_host" ON "kept_catalog" (by_host) WHERE by_host IS NOT NULL;
CREATE INDEX "kept_servers_by_tick" ON "kept_servers" (by_tick) WHERE by_tick IS NOT NULL;
CREATE INDEX "kept_outages_by_start" ON "kept_outages" (by_start) WHERE by_start IS NOT NULL;
CREATE INDEX "kept_output_in_order" ON "kept_output" (in_order) WHERE in_order IS NOT NULL;
CREATE INDEX "kept_audit_by_time" ON "kept_audit" (by_time) WHERE by_time IS NOT NULL;
CREATE INDEX "kept_once_keys_by_task" ON "kept_once_keys" (by_task) WHERE by_task IS NOT NULL;
CREATE INDEX "kept_alerts_by_time" ON "kept_alerts" (by_time) WHERE by_time IS NOT NULL;
CREATE VIEW "kept_runs" AS SELECT "kept_ledger".id, "kept_ledger".task, datetime("kept_ledger".slot, 'unixepoch') AS slot, datetime("kept_ledger".through, 'unixepoch') AS through, "kept_ledger".status, "kept_ledger"."trigger" AS source, "kept_ledger".owed, "kept_ledger".given_up, "kept_ledger".attempts, "kept_ledger".host, strftime('%Y-%m-%d %H:%M:%f', "kept_ledger".started_at, 'unixepoch') AS started_at, strftime('%Y-%m-%d %H:%M:%f', "kept_ledger".finished_at, 'unixepoch') AS finished_at, "kept_ledger".exit_code, "kept_ledger".count AS slot_count, "kept_ledger".finished_at - "kept_ledger".started_at AS seconds, nullif("kept_ledger".error, '') AS error, nullif("kept_ledger".summary, '') AS summary, "kept_ledger".cpu_seconds, "kept_ledger".peak_memory, "kept_ledger".cause, "kept_ledger".reason, "kept_ledger".params, "kept_ledger".task_id 
FROM "kept_ledger";
CREATE INDEX "kept_sample_tasks_by_name" ON "kept_sample_tasks" (by_name) WHERE by_name IS NOT NULL;
CREATE INDEX "kept_sample_tasks_by_revision" ON "kept_sample_tasks" (by_revision) WHERE by_revision IS NOT NULL;
CREATE INDEX "kept_sample_tasks_by_source" ON "kept_sample_tasks" (by_source) WHERE by_source IS NOT NULL;
CREATE INDEX "kept_sample_ledger_by_wait" ON "kept_sample_ledger" (by_wait) WHERE by_wait IS NOT NULL;
CREATE INDEX "kept_sample_ledger_by_key" ON "kept_sample_ledger" (by_key) WHERE by_key IS NOT NULL;
CREATE INDEX "kept_sample_ledger_unsettled" ON "kept_sample_ledger" (unsettled) WHERE unsettled IS NOT NULL;
CREATE INDEX "kept_sample_ledger_by_task" ON "kept_sample_ledger" (by_task) WHERE by_task IS NOT NULL;
CREATE INDEX "kept_sample_ledger_by_status" ON "kept_sample_ledger" (by_status) WHERE by_status IS NOT NULL;
CREATE INDEX "kept_sample_ledger_by_slot" ON "kept_sample_ledger" (by_slot) WHERE by_slot IS NOT NULL;
CREATE INDEX "kept_sample_ledger_by_wake" ON "kept_sample_ledger" (by_wake) WHERE by_wake IS NOT NULL;
CREATE INDEX "kept_sample_timelines_by_due" ON "kept_sample_timelines" (by_due) WHERE by_due IS NOT NULL;
CREATE INDEX "kept_sample_catalog_by_host" ON "kept_sample_catalog" (by_host) WHERE by_host IS NOT NULL;
CREATE INDEX "kept_sample_servers_by_tick" ON "kept_sample_servers" (by_tick) WHERE by_tick IS NOT NULL;
CREATE INDEX "kept_sample_outages_by_start" ON "kept_sample_outages" (by_start) WHERE by_start IS NOT NULL;
CREATE INDEX "kept_sample_output_in_order" ON "kept_sample_output" (in_order) WHERE in_order IS NOT NULL;
CREATE INDEX "kept_sample_audit_by_time" ON "kept_sample_audit" (by_time) WHERE by_time IS NOT NULL;
CREATE INDEX "kept_sample_once_keys_by_task" ON "kept_sample_once_keys" (by_task) WHERE by_task IS NOT NULL;
CREATE INDEX "kept_sample_alerts_by_time" ON "kept_sample_alerts" (by_time) WHERE by_time IS NOT NULL;
CREATE VIEW "kept_sample_runs" AS SELECT "kept_sample_ledger".id, "kept_sample_ledger".task, datetime("kept_sample_ledger".slot, 'unixepoch') AS slot, datetime("kept_sample_ledger".through, 'unixepoch') AS through, "kept_sample_ledger".status, "kept_sample_ledger"."trigger" AS source, "kept_sample_ledger".owed, "kept_sample_ledger".given_up, "kept_sample_ledger".attempts, "kept_sample_ledger".host, strftime('%Y-%m-%d %H:%M:%f', "kept_sample_ledger".started_at, 'unixepoch') AS started_at, strftime('%Y-%m-%d %H:%M:%f', "kept_sample_ledger".finished_at, 'unixepoch') AS finished_at, "kept_sample_ledger".exit_code, "kept_sample_ledger".count AS slot_count, "kept_sample_ledger".finished_at - "kept_sample_ledger".started_at AS seconds, nullif("kept_sample_ledger".error, '') AS error, nullif("kept_sample_ledger".summary, '') AS summary, "kept_sample_ledger".cpu_seconds, "kept_sample_ledger".peak_memory, "kept_sample_ledger".cause, "kept_sample_ledger".reason, "kept_sample_ledger".params, "kept_sample_ledger".task_id 
FROM "kept_sample_ledger";
COMMIT;

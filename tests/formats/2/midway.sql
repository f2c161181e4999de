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
INSERT INTO "kept_audit" VALUES('69a5627000000-52d982ce',226328426937596,'69a5627000000-52d982ce','{"id":"69a5627000000-52d982ce","stamp":226328426937596,"at":1772446320.0,"user":"ops","host":"laptop","via":"cli","action":"restored"}');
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
INSERT INTO "kept_catalog" VALUES('c48daeba4ea5',274986728505691,'-:c48daeba4ea5','{"id":"c48daeba4ea5","stamp":274986728505691,"file":"schedule.py","buckets":{"7a2":"0e6fbfcd558e","499":"73e8fb85008f","822":"5f42cb5ae110","c6e":"90645f2b4cab"},"size":4}');
CREATE TABLE "kept_control" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_control" VALUES('control',274986728505691,'{"stamp":274986728505691,"environment":"production","tasks_revision":4,"restore":{"noticed_at":1772446320.0,"backup_at":1772445600.0,"until":1772446321,"evidence":"an operator said so"},"restores":1,"lost_keys":{"until":1772446321,"new_tasks_from":1772447400.0},"pruned_at":1772445600.0}');
CREATE TABLE "kept_cursors" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_due TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_cursors" VALUES('c09c0c3559da',274986728505691,'-:69a566a8:c09c0c3559da','{"id":"c09c0c3559da","stamp":274986728505691,"timing":{"expression":"*/5 * * * *"},"since":1772445600,"start":1772447101,"latest":1772447100,"due":1772447400,"stretch":"c09c0c3559da-69a56324-s12df","rows_until":1772446321,"gone_at":1772447760,"revived_at":1772447040}');
INSERT INTO "kept_cursors" VALUES('e251a5fbd57f',86508874371807,'-:69a566a8:e251a5fbd57f','{"id":"e251a5fbd57f","stamp":86508874371807,"timing":{"expression":"*/10 * * * *"},"since":1772445600,"start":1772446801,"latest":1772446800,"due":1772447400,"stretch":"e251a5fbd57f-69a561f8-sc70d","rows_until":1772446321}');
INSERT INTO "kept_cursors" VALUES('e18cabed4575',86508874371807,'-:69a566a8:e18cabed4575','{"id":"e18cabed4575","stamp":86508874371807,"timing":{"expression":"*/10 * * * *"},"since":1772445600,"start":1772446801,"latest":1772446800,"due":1772447400,"stretch":"e18cabed4575-69a561f8-sc70d","rows_until":1772446321}');
INSERT INTO "kept_cursors" VALUES('91c89c15f2f9',274986728505691,'-:69a56720:91c89c15f2f9','{"id":"91c89c15f2f9","stamp":274986728505691,"timing":{"expression":"32 10 * * *"},"since":1772447160,"start":1772446801,"latest":1772446800,"due":1772447520,"rows_until":1772446321,"skip_until":1772496000,"skip_reason":{"cause":"period_done","note":"day","at":1772446800}}');
INSERT INTO "kept_cursors" VALUES('88019b951309',274986728505691,'-:69a566a8:88019b951309','{"id":"88019b951309","stamp":274986728505691,"timing":{"expression":"*/5 * * * *"},"since":1772447040,"start":1772447101,"latest":1772447100,"due":1772447400,"revived_at":1772447160}');
CREATE TABLE "kept_format" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_format" VALUES('format',147389537629497,'{"stamp":147389537629497,"version":2,"prefix":"kept_"}');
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
INSERT INTO "kept_ledger" VALUES('e18cabed4575-69a55fa0',92669763334797,'69a55fa0:e18cabed4575-69a55fa0','e18cabed4575:69a55fa0:69a55fa0',NULL,NULL,'e18cabed4575','bill','bill',1772445600,1772445600,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'a',1772445600.0,'succeeded',1772445600.0,0,'','',0,0.046,29274112,1,NULL);
INSERT INTO "kept_ledger" VALUES('e251a5fbd57f-69a55fa0',120436925655107,'69a55fa0:e251a5fbd57f-69a55fa0','e251a5fbd57f:69a55fa0:69a55fa0',NULL,NULL,'e251a5fbd57f','payroll','payroll',1772445600,1772445600,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'a',1772445600.0,'succeeded',1772445600.0,0,'','',0,0.004,29659136,1,NULL);
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a55fa0',31841063291583,'69a55fa0:c09c0c3559da-69a55fa0','c09c0c3559da:69a55fa0:69a55fa0',NULL,NULL,'c09c0c3559da','leaving','leaving',1772445600,1772445600,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'a',1772445600.0,'succeeded',1772445600.0,0,'','',0,0.0,29659136,1,NULL);
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a560cc-sc70d',94321382704909,'69a561f8:c09c0c3559da-69a560cc-sc70d','c09c0c3559da:69a561f8:69a560cc-sc70d','missed:69a561f8:c09c0c3559da-69a560cc-sc70d','open:c09c0c3559da-69a560cc-sc70d','c09c0c3559da','leaving','leaving',1772445900,1772446200,'missed','scheduled',2,1,0,0,NULL,0,NULL,'',0,'','',0,0,'','{"expression":"*/5 * * * *"}','{"cause":"restore","at":1772446320}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'restore');
INSERT INTO "kept_ledger" VALUES('e18cabed4575-69a561f8-sc70d',94321382704909,'69a561f8:e18cabed4575-69a561f8-sc70d','e18cabed4575:69a561f8:69a561f8-sc70d','missed:69a561f8:e18cabed4575-69a561f8-sc70d','open:e18cabed4575-69a561f8-sc70d','e18cabed4575','bill','bill',1772446200,1772446200,'missed','scheduled',1,1,0,0,NULL,0,NULL,'',0,'','',0,0,'','{"expression":"*/10 * * * *"}','{"cause":"restore","at":1772446320}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'restore');
INSERT INTO "kept_ledger" VALUES('e251a5fbd57f-69a561f8-sc70d',94321382704909,'69a561f8:e251a5fbd57f-69a561f8-sc70d','e251a5fbd57f:69a561f8:69a561f8-sc70d','missed:69a561f8:e251a5fbd57f-69a561f8-sc70d','open:e251a5fbd57f-69a561f8-sc70d','e251a5fbd57f','payroll','payroll',1772446200,1772446200,'missed','scheduled',1,1,0,0,NULL,0,NULL,'',0,'','',0,0,'','{"expression":"*/10 * * * *"}','{"cause":"restore","at":1772446320}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'restore');
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a56324',239429207808871,'69a56324:c09c0c3559da-69a56324','c09c0c3559da:69a56324:69a56324',NULL,NULL,'c09c0c3559da','leaving','leaving',1772446500,1772446500,'succeeded','catchup',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,'{"cause":"downtime"}',NULL,NULL,NULL,NULL,NULL,'a',1772446800.0,'succeeded',1772446800.0,0,'','',0,0.0,29446144,1,'downtime');
INSERT INTO "kept_ledger" VALUES('e18cabed4575-69a56450',246525405008204,'69a56450:e18cabed4575-69a56450','e18cabed4575:69a56450:69a56450','deferred:69a56450:e18cabed4575-69a56450','open:e18cabed4575-69a56450','e18cabed4575','bill','bill',1772446800,1772446800,'deferred','scheduled',1,1,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,'{"cause":"restore","note":"k1020","count":1}',NULL,NULL,NULL,NULL,NULL,'a',1772446800.0,'interrupted',1772446800.0,0,'the state was restored from a backup, so its once_per_period work for k1020 may have been done already','some of its once_per_period work was held',238,0.046,29061120,1,'restore');
INSERT INTO "kept_ledger" VALUES('e251a5fbd57f-69a56450',76013810323085,'69a56450:e251a5fbd57f-69a56450','e251a5fbd57f:69a56450:69a56450',NULL,NULL,'e251a5fbd57f','payroll','payroll',1772446800,1772446800,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'a',1772446800.0,'succeeded',1772446800.0,0,'','',0,0.004,29446144,1,NULL);
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a56450',232339836222586,'69a56450:c09c0c3559da-69a56450','c09c0c3559da:69a56450:69a56450',NULL,NULL,'c09c0c3559da','leaving','leaving',1772446800,1772446800,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'a',1772446800.0,'succeeded',1772446800.0,0,'','',0,0.0,29446144,1,NULL);
INSERT INTO "kept_ledger" VALUES('91c89c15f2f9-69a56450',189454467815875,'69a56450:91c89c15f2f9-69a56450','91c89c15f2f9:69a56450:69a56450',NULL,NULL,'91c89c15f2f9','moved','moved',1772446800,1772446800,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'a',1772446800.0,'succeeded',1772446800.0,0,'','',0,0.0,29446144,1,NULL);
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a5657c',143036495820789,'69a5657c:c09c0c3559da-69a5657c','c09c0c3559da:69a5657c:69a5657c',NULL,NULL,'c09c0c3559da','leaving','leaving',1772447100,1772447100,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'a',1772447160.0,'succeeded',1772447160.0,0,'','',0,0.002,23224320,1,NULL);
INSERT INTO "kept_ledger" VALUES('88019b951309-69a5657c',32068403456952,'69a5657c:88019b951309-69a5657c','88019b951309:69a5657c:69a5657c',NULL,NULL,'88019b951309','coming','coming',1772447100,1772447100,'succeeded','scheduled',1,0,0,3,NULL,0,NULL,'',0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'b',1772447160.0,'succeeded',1772447160.0,0,'','',0,0.002,23224320,1,NULL);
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
INSERT INTO "kept_output" VALUES('e18cabed4575-69a56450:0001:000000000000',87323977312933,'e18cabed4575-69a56450:0001:000000000000','{"id":"e18cabed4575-69a56450:0001:000000000000","stamp":87323977312933,"offset":0,"text":"schedtui: the work for ''k1020'' is held, because it may have been done before the state was restored. If it was, run `schedtui restored bill --resolve --key k1020`. To go ahead with all that is held, run `schedtui restored bill --replay`.\n"}');
CREATE TABLE "kept_periods" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_id TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_periods" VALUES('e6217b40edb148a61fd4ae6ff4235b4b',132522611318963,'e6217b40edb148a61fd4ae6ff4235b4b','{"id":"e6217b40edb148a61fd4ae6ff4235b4b","stamp":132522611318963,"task":"bill","key":"k1000","completed_at":1799088041.1581779}');
INSERT INTO "kept_periods" VALUES('ddd411931376f514407d5bce094488f0',8221403059289,'ddd411931376f514407d5bce094488f0','{"id":"ddd411931376f514407d5bce094488f0","stamp":8221403059289,"task":"bill","key":"k1020","held_run":"e18cabed4575-69a56450"}');
CREATE TABLE "kept_servers" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_tick TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_servers" VALUES('433911c6eb0d',95614294836504,'69a565b8:433911c6eb0d','{"id":"433911c6eb0d","stamp":95614294836504,"host":"a","first_tick":1772445600.0,"last_tick":1772447160.0,"version":"0.2.0","schedule_path":"/srv/app/schedule.py","schedule_digest":"89b74ff1610d","files":{"schedule.py":{"at":1772447160.0,"boot":"5f09afc1-2386-48d3-8c7d-2211c0845732/0"}},"tasks":4,"ticks":4,"rules":{"auto_catch_up":true,"min_gap_minutes":2,"max_attempts":3,"retry_after_minutes":5,"max_occurrences":50,"outage_after_minutes":10,"prune_after_days":90,"keep_runs":10000,"lease_seconds":180,"shutdown_seconds":5,"max_running":500,"max_workers":32},"uid":0}');
INSERT INTO "kept_servers" VALUES('a120d0ad50f1',274986728505691,'69a565b8:a120d0ad50f1','{"id":"a120d0ad50f1","stamp":274986728505691,"host":"b","first_tick":1772447040.0,"last_tick":1772447160.0,"version":"0.2.0","schedule_path":"/srv/app/schedule.py","schedule_digest":"c365d43fc356","files":{"schedule.py":{"at":1772447160.0,"boot":"5f09afc1-2386-48d3-8c7d-2211c0845732/0"}},"tasks":4,"ticks":2,"rules":{"auto_catch_up":true,"min_gap_minutes":2,"max_attempts":3,"retry_after_minutes":5,"max_occurrences":50,"outage_after_minutes":10,"prune_after_days":90,"keep_runs":10000,"lease_seconds":180,"shutdown_seconds":5,"max_running":500,"max_workers":32},"uid":0}');
CREATE TABLE "kept_tasks" (
	id TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	by_name TEXT, 
	by_source TEXT, 
	by_revision TEXT, 
	data TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_tasks" VALUES('c09c0c3559da',274986728505691,'0ceb84c6:c09c0c3559da','-:c09c0c3559da','0000000004:c09c0c3559da','{"id":"c09c0c3559da","stamp":274986728505691,"key":"leaving","name":"leaving","kind":"call","timing":{"expression":"*/5 * * * *"},"summary":"job","place":"schedule.py:10","replay":{},"named":true,"order":2,"since":1772445600.0,"timing_since":1772445600,"timings":[{"timing":{"expression":"*/5 * * * *"},"since":1772445600,"until":1772447160,"host":"b","made_up":0,"skip_until":0}],"file":"schedule.py","catalog":"c48daeba4ea5","revision":4,"retired_at":1772447160.0}');
INSERT INTO "kept_tasks" VALUES('e251a5fbd57f',263698976887782,'499fbcc6:e251a5fbd57f','-:e251a5fbd57f','0000000001:e251a5fbd57f','{"id":"e251a5fbd57f","stamp":263698976887782,"key":"payroll","name":"payroll","kind":"call","timing":{"expression":"*/10 * * * *"},"summary":"job","place":"schedule.py:9","replay":{},"named":true,"order":1,"since":1772445600,"timing_since":1772445600,"file":"schedule.py","catalog":"c48daeba4ea5","revision":1}');
INSERT INTO "kept_tasks" VALUES('e18cabed4575',263698976887782,'7a2119e3:e18cabed4575','-:e18cabed4575','0000000001:e18cabed4575','{"id":"e18cabed4575","stamp":263698976887782,"key":"bill","name":"bill","kind":"call","timing":{"expression":"*/10 * * * *"},"summary":"bill","place":"schedule.py:8","replay":{},"named":true,"since":1772445600,"timing_since":1772445600,"file":"schedule.py","catalog":"c48daeba4ea5","revision":1}');
INSERT INTO "kept_tasks" VALUES('91c89c15f2f9',274986728505691,'c6ec8df5:91c89c15f2f9','-:91c89c15f2f9','0000000004:91c89c15f2f9','{"id":"91c89c15f2f9","stamp":274986728505691,"key":"moved","name":"moved","kind":"call","timing":{"expression":"32 10 * * *"},"summary":"job","place":"schedule.py:11","replay":{},"named":true,"order":3,"since":1772445600.0,"timing_since":1772447160,"timings":[{"timing":{"expression":"20 10 * * *"},"since":1772445600,"until":1772447160,"host":"b","made_up":0,"skip_until":1772496000}],"file":"schedule.py","catalog":"c48daeba4ea5","revision":4}');
INSERT INTO "kept_tasks" VALUES('88019b951309',274986728505691,'82225168:88019b951309','-:88019b951309','0000000004:88019b951309','{"id":"88019b951309","stamp":274986728505691,"key":"coming","name":"coming","kind":"call","timing":{"expression":"*/5 * * * *"},"summary":"job","place":"schedule.py:10","replay":{},"named":true,"order":2,"since":1772447040.0,"timing_since":1772447040,"file":"schedule.py","catalog":"c48daeba4ea5","revision":4}');
CREATE INDEX "kept_tasks_by_source" ON "kept_tasks" (by_source) WHERE by_source IS NOT NULL;
CREATE INDEX "kept_tasks_by_revision" ON "kept_tasks" (by_revision) WHERE by_revision IS NOT NULL;
CREATE INDEX "kept_tasks_by_name" ON "kept_tasks" (by_name) WHERE by_name IS NOT NULL;
CREATE INDEX "kept_ledger_unsettled" ON "kept_ledger" (unsettled) WHERE unsettled IS NOT NULL;
CREATE INDEX "kept_ledger_by_slot" ON "kept_ledger" (by_slot) WHERE by_slot IS NOT NULL;
CREATE INDEX "kept_ledger_by_task" ON "kept_ledger" (by_task) WHERE by_task IS NOT NULL;
CREATE INDEX "kept_ledger_by_status" ON "kept_ledger" (by_status) WHERE by_status IS NOT NULL;
CREATE INDEX "kept_cursors_by_due" ON "kept_cursors" (by_due) WHERE by_due IS NOT NULL;
CREATE INDEX "kept_catalog_by_host" ON "kept_catalog" (by_host) WHERE by_host IS NOT NULL;
CREATE INDEX "kept_servers_by_tick" ON "kept_servers" (by_tick) WHERE by_tick IS NOT NULL;
CREATE INDEX "kept_outages_by_start" ON "kept_outages" (by_start) WHERE by_start IS NOT NULL;
CREATE INDEX "kept_output_in_order" ON "kept_output" (in_order) WHERE in_order IS NOT NULL;
CREATE INDEX "kept_audit_by_time" ON "kept_audit" (by_time) WHERE by_time IS NOT NULL;
CREATE INDEX "kept_periods_by_id" ON "kept_periods" (by_id) WHERE by_id IS NOT NULL;
CREATE INDEX "kept_alerts_by_time" ON "kept_alerts" (by_time) WHERE by_time IS NOT NULL;
CREATE VIEW "kept_runs" AS SELECT "kept_ledger".id, "kept_ledger".task, datetime("kept_ledger".slot, 'unixepoch') AS slot, datetime("kept_ledger".through, 'unixepoch') AS through, "kept_ledger".status, "kept_ledger".source, "kept_ledger".owed, "kept_ledger".given_up, "kept_ledger".attempts, "kept_ledger".host, strftime('%Y-%m-%d %H:%M:%f', "kept_ledger".started_at, 'unixepoch') AS started_at, strftime('%Y-%m-%d %H:%M:%f', "kept_ledger".finished_at, 'unixepoch') AS finished_at, "kept_ledger".exit_code, "kept_ledger".count AS slot_count, "kept_ledger".finished_at - "kept_ledger".started_at AS seconds, nullif("kept_ledger".error, '') AS error, nullif("kept_ledger".summary, '') AS summary, "kept_ledger".cpu_seconds, "kept_ledger".peak_memory, "kept_ledger".cause, "kept_ledger".reason, "kept_ledger".params, "kept_ledger".task_id 
FROM "kept_ledger";
COMMIT;

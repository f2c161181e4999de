BEGIN TRANSACTION;
CREATE TABLE "kept_audit" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_time TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_catalog" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_catalog" VALUES('catalog',186419224895695,'{"stamp":186419224895695,"releases":{"4716df989ed9":["e18cabed4575-7c39ddde","e251a5fbd57f-7c39ddde","c09c0c3559da-e22a602c","91c89c15f2f9-af089226"],"9b55243b5e58":["e18cabed4575-7c39ddde","e251a5fbd57f-7c39ddde","88019b951309-e22a602c","91c89c15f2f9-9e1f198f"]}}');
CREATE TABLE "kept_control" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_control" VALUES('control',126991882697453,'{"stamp":126991882697453,"environment":"production","pruned_at":1772445600.0}');
CREATE TABLE "kept_cursors" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_due TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_cursors" VALUES('e18cabed4575-7c39ddde',102346328378110,'69a566a8:e18cabed4575-7c39ddde','{"id":"e18cabed4575-7c39ddde","stamp":102346328378110,"start":1772447400,"due":1772447400,"since":1772445600}');
INSERT INTO "kept_cursors" VALUES('e251a5fbd57f-7c39ddde',102346328378110,'69a566a8:e251a5fbd57f-7c39ddde','{"id":"e251a5fbd57f-7c39ddde","stamp":102346328378110,"start":1772447400,"due":1772447400,"since":1772445600}');
INSERT INTO "kept_cursors" VALUES('c09c0c3559da-e22a602c',248974790008435,'69a566a8:c09c0c3559da-e22a602c','{"id":"c09c0c3559da-e22a602c","stamp":248974790008435,"start":1772447400,"due":1772447400,"stretch":"c09c0c3559da-69a56324-s0afe","since":1772445600}');
INSERT INTO "kept_cursors" VALUES('91c89c15f2f9-af089226',186419224895695,'69a6b5d0:91c89c15f2f9-af089226','{"id":"91c89c15f2f9-af089226","stamp":186419224895695,"start":1772533200,"due":1772533200,"since":1772445600,"crowded_until":4294967295}');
INSERT INTO "kept_cursors" VALUES('88019b951309-e22a602c',172890597564397,'69a566a8:88019b951309-e22a602c','{"id":"88019b951309-e22a602c","stamp":172890597564397,"start":1772447400,"due":1772447400,"since":1772447040}');
INSERT INTO "kept_cursors" VALUES('91c89c15f2f9-9e1f198f',186419224895695,'69a56720:91c89c15f2f9-9e1f198f','{"id":"91c89c15f2f9-9e1f198f","stamp":186419224895695,"start":1772447520,"due":1772447520,"since":1772446801,"crowded_until":4294967295}');
CREATE TABLE "kept_format" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_format" VALUES('format',248873212796634,'{"stamp":248873212796634,"version":1,"prefix":"kept_"}');
CREATE TABLE "kept_leases" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_ledger" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_slot TEXT, 
	by_task TEXT, 
	by_status TEXT, 
	unsettled TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_ledger" VALUES('e18cabed4575-69a55fa0',206151259019690,'69a55fa0:e18cabed4575-69a55fa0','e18cabed4575:69a55fa0:69a55fa0',NULL,NULL,'{"id":"e18cabed4575-69a55fa0","stamp":206151259019690,"task_id":"e18cabed4575","task":"bill","key":"bill","slot":1772445600,"through":1772445600,"status":"succeeded","attempts":[{"host":"a","started_at":1772445600.0,"status":"succeeded","finished_at":1772445600.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('e251a5fbd57f-69a55fa0',90204468489358,'69a55fa0:e251a5fbd57f-69a55fa0','e251a5fbd57f:69a55fa0:69a55fa0',NULL,NULL,'{"id":"e251a5fbd57f-69a55fa0","stamp":90204468489358,"task_id":"e251a5fbd57f","task":"payroll","key":"payroll","slot":1772445600,"through":1772445600,"status":"succeeded","attempts":[{"host":"a","started_at":1772445600.0,"status":"succeeded","finished_at":1772445600.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a55fa0',140659596809750,'69a55fa0:c09c0c3559da-69a55fa0','c09c0c3559da:69a55fa0:69a55fa0',NULL,NULL,'{"id":"c09c0c3559da-69a55fa0","stamp":140659596809750,"task_id":"c09c0c3559da","task":"leaving","key":"leaving","slot":1772445600,"through":1772445600,"status":"succeeded","attempts":[{"host":"a","started_at":1772445600.0,"status":"succeeded","finished_at":1772445600.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a561f8',209966168496911,'69a561f8:c09c0c3559da-69a561f8','c09c0c3559da:69a561f8:69a561f8',NULL,NULL,'{"id":"c09c0c3559da-69a561f8","stamp":209966168496911,"task_id":"c09c0c3559da","task":"leaving","key":"leaving","slot":1772446200,"through":1772446200,"status":"succeeded","attempts":[{"host":"a","started_at":1772446200.0,"status":"succeeded","finished_at":1772446200.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('e18cabed4575-69a561f8',141689706862996,'69a561f8:e18cabed4575-69a561f8','e18cabed4575:69a561f8:69a561f8',NULL,NULL,'{"id":"e18cabed4575-69a561f8","stamp":141689706862996,"task_id":"e18cabed4575","task":"bill","key":"bill","slot":1772446200,"through":1772446200,"status":"succeeded","attempts":[{"host":"a","started_at":1772446200.0,"status":"succeeded","finished_at":1772446200.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('e251a5fbd57f-69a561f8',41509730689295,'69a561f8:e251a5fbd57f-69a561f8','e251a5fbd57f:69a561f8:69a561f8',NULL,NULL,'{"id":"e251a5fbd57f-69a561f8","stamp":41509730689295,"task_id":"e251a5fbd57f","task":"payroll","key":"payroll","slot":1772446200,"through":1772446200,"status":"succeeded","attempts":[{"host":"a","started_at":1772446200.0,"status":"succeeded","finished_at":1772446200.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a560cc',7272612178821,'69a560cc:c09c0c3559da-69a560cc','c09c0c3559da:69a560cc:69a560cc',NULL,NULL,'{"id":"c09c0c3559da-69a560cc","stamp":7272612178821,"task_id":"c09c0c3559da","task":"leaving","key":"leaving","slot":1772445900,"through":1772445900,"status":"succeeded","source":"catchup","cause":"downtime","reason":"no tick came in time","attempts":[{"host":"a","started_at":1772446200.0,"status":"succeeded","finished_at":1772446200.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a56450',243629964358975,'69a56450:c09c0c3559da-69a56450','c09c0c3559da:69a56450:69a56450',NULL,NULL,'{"id":"c09c0c3559da-69a56450","stamp":243629964358975,"task_id":"c09c0c3559da","task":"leaving","key":"leaving","slot":1772446800,"through":1772446800,"status":"succeeded","attempts":[{"host":"a","started_at":1772446800.0,"status":"succeeded","finished_at":1772446800.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('91c89c15f2f9-69a56450',106590941604917,'69a56450:91c89c15f2f9-69a56450','91c89c15f2f9:69a56450:69a56450',NULL,NULL,'{"id":"91c89c15f2f9-69a56450","stamp":106590941604917,"task_id":"91c89c15f2f9","task":"moved","key":"moved","slot":1772446800,"through":1772446800,"status":"succeeded","attempts":[{"host":"a","started_at":1772446800.0,"status":"succeeded","finished_at":1772446800.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('e18cabed4575-69a56450',120221911477914,'69a56450:e18cabed4575-69a56450','e18cabed4575:69a56450:69a56450',NULL,NULL,'{"id":"e18cabed4575-69a56450","stamp":120221911477914,"task_id":"e18cabed4575","task":"bill","key":"bill","slot":1772446800,"through":1772446800,"status":"succeeded","attempts":[{"host":"a","started_at":1772446800.0,"status":"succeeded","finished_at":1772446800.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('e251a5fbd57f-69a56450',181598776850317,'69a56450:e251a5fbd57f-69a56450','e251a5fbd57f:69a56450:69a56450',NULL,NULL,'{"id":"e251a5fbd57f-69a56450","stamp":181598776850317,"task_id":"e251a5fbd57f","task":"payroll","key":"payroll","slot":1772446800,"through":1772446800,"status":"succeeded","attempts":[{"host":"a","started_at":1772446800.0,"status":"succeeded","finished_at":1772446800.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a56324',3987175963715,'69a56324:c09c0c3559da-69a56324','c09c0c3559da:69a56324:69a56324',NULL,NULL,'{"id":"c09c0c3559da-69a56324","stamp":3987175963715,"task_id":"c09c0c3559da","task":"leaving","key":"leaving","slot":1772446500,"through":1772446500,"status":"succeeded","source":"catchup","cause":"downtime","reason":"no tick came in time","attempts":[{"host":"a","started_at":1772446800.0,"status":"succeeded","finished_at":1772446800.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('c09c0c3559da-69a5657c',205230881026062,'69a5657c:c09c0c3559da-69a5657c','c09c0c3559da:69a5657c:69a5657c',NULL,NULL,'{"id":"c09c0c3559da-69a5657c","stamp":205230881026062,"task_id":"c09c0c3559da","task":"leaving","key":"leaving","slot":1772447100,"through":1772447100,"status":"succeeded","attempts":[{"host":"a","started_at":1772447160.0,"status":"succeeded","finished_at":1772447160.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO "kept_ledger" VALUES('88019b951309-69a5657c',99095080799741,'69a5657c:88019b951309-69a5657c','88019b951309:69a5657c:69a5657c',NULL,NULL,'{"id":"88019b951309-69a5657c","stamp":99095080799741,"task_id":"88019b951309","task":"coming","key":"coming","slot":1772447100,"through":1772447100,"status":"succeeded","attempts":[{"host":"b","started_at":1772447160.0,"status":"succeeded","finished_at":1772447160.0,"exit_code":0}],"attempt_limit":3}');
CREATE TABLE "kept_locks" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_outages" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_start TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_outages" VALUES('69a55fa0',172648941340533,'69a55fa0','{"id":"69a55fa0","stamp":172648941340533,"start":1772445600.0,"end":1772446200.0}');
INSERT INTO "kept_outages" VALUES('69a561f8',102346328378110,'69a561f8','{"id":"69a561f8","stamp":102346328378110,"start":1772446200.0,"end":1772446800.0}');
CREATE TABLE "kept_output" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	in_order TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE "kept_periods" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_id TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_periods" VALUES('e6217b40edb148a61fd4ae6ff4235b4b',184149378647584,'e6217b40edb148a61fd4ae6ff4235b4b','{"id":"e6217b40edb148a61fd4ae6ff4235b4b","stamp":184149378647584,"task":"bill","key":"k1000","completed_at":1799088035.4170284}');
INSERT INTO "kept_periods" VALUES('3972dcbd3dd210241bc5303090f6afe4',12123800445284,'3972dcbd3dd210241bc5303090f6afe4','{"id":"3972dcbd3dd210241bc5303090f6afe4","stamp":12123800445284,"task":"bill","key":"k1010","completed_at":1799088035.9804814}');
INSERT INTO "kept_periods" VALUES('ddd411931376f514407d5bce094488f0',125955826111610,'ddd411931376f514407d5bce094488f0','{"id":"ddd411931376f514407d5bce094488f0","stamp":125955826111610,"task":"bill","key":"k1020","completed_at":1799088036.7347987}');
CREATE TABLE "kept_servers" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	by_tick TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_servers" VALUES('433911c6eb0d',248974790008435,'69a565b8:433911c6eb0d','{"id":"433911c6eb0d","stamp":248974790008435,"host":"a","first_tick":1772445600.0,"last_tick":1772447160.0,"version":"0.1.0","schedule_path":"/srv/app/schedule.py","schedule_digest":"4716df989ed9","releases":{"4716df989ed9":{"file":"schedule.py","last_tick":1772447160.0,"passed_over":0}},"boot":"5f09afc1-2386-48d3-8c7d-2211c0845732","rules":{"auto_catch_up":true,"min_gap_minutes":2,"max_attempts":3,"retry_after_minutes":5,"max_occurrences":50,"outage_after_minutes":10,"prune_after_days":90,"keep_runs":10000,"lease_seconds":180,"shutdown_seconds":5},"uid":0}');
INSERT INTO "kept_servers" VALUES('a120d0ad50f1',172890597564397,'69a565b8:a120d0ad50f1','{"id":"a120d0ad50f1","stamp":172890597564397,"host":"b","first_tick":1772447040.0,"last_tick":1772447160.0,"version":"0.1.0","schedule_path":"/srv/app/schedule.py","schedule_digest":"9b55243b5e58","releases":{"9b55243b5e58":{"file":"schedule.py","last_tick":1772447160.0,"passed_over":0}},"boot":"5f09afc1-2386-48d3-8c7d-2211c0845732","rules":{"auto_catch_up":true,"min_gap_minutes":2,"max_attempts":3,"retry_after_minutes":5,"max_occurrences":50,"outage_after_minutes":10,"prune_after_days":90,"keep_runs":10000,"lease_seconds":180,"shutdown_seconds":5},"uid":0}');
CREATE TABLE "kept_tasks" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "kept_tasks" VALUES('e18cabed4575',126991882697453,'{"id":"e18cabed4575","stamp":126991882697453,"key":"bill","name":"bill","kind":"call","timing":{"expression":"*/10 * * * *"},"summary":"bill","place":"schedule.py:8","replay":{},"since":1772445600}');
INSERT INTO "kept_tasks" VALUES('e251a5fbd57f',126991882697453,'{"id":"e251a5fbd57f","stamp":126991882697453,"key":"payroll","name":"payroll","kind":"call","timing":{"expression":"*/10 * * * *"},"summary":"job","place":"schedule.py:9","replay":{},"since":1772445600}');
INSERT INTO "kept_tasks" VALUES('c09c0c3559da',126991882697453,'{"id":"c09c0c3559da","stamp":126991882697453,"key":"leaving","name":"leaving","kind":"call","timing":{"expression":"*/5 * * * *"},"summary":"job","place":"schedule.py:10","replay":{},"since":1772445600}');
INSERT INTO "kept_tasks" VALUES('91c89c15f2f9',186419224895695,'{"id":"91c89c15f2f9","stamp":186419224895695,"key":"moved","name":"moved","kind":"call","timing":{"expression":"32 10 * * *"},"summary":"job","place":"schedule.py:11","replay":{},"since":1772445600.0}');
INSERT INTO "kept_tasks" VALUES('88019b951309',186419224895695,'{"id":"88019b951309","stamp":186419224895695,"key":"coming","name":"coming","kind":"call","timing":{"expression":"*/5 * * * *"},"summary":"job","place":"schedule.py:10","replay":{},"since":1772447040}');
CREATE TABLE "kept_troubles" (
	id TEXT NOT NULL, 
	stamp BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE INDEX "kept_ledger_by_slot" ON "kept_ledger" (by_slot) WHERE by_slot IS NOT NULL;
CREATE INDEX "kept_ledger_by_task" ON "kept_ledger" (by_task) WHERE by_task IS NOT NULL;
CREATE INDEX "kept_ledger_by_status" ON "kept_ledger" (by_status) WHERE by_status IS NOT NULL;
CREATE INDEX "kept_ledger_unsettled" ON "kept_ledger" (unsettled) WHERE unsettled IS NOT NULL;
CREATE INDEX "kept_cursors_by_due" ON "kept_cursors" (by_due) WHERE by_due IS NOT NULL;
CREATE INDEX "kept_servers_by_tick" ON "kept_servers" (by_tick) WHERE by_tick IS NOT NULL;
CREATE INDEX "kept_outages_by_start" ON "kept_outages" (by_start) WHERE by_start IS NOT NULL;
CREATE INDEX "kept_output_in_order" ON "kept_output" (in_order) WHERE in_order IS NOT NULL;
CREATE INDEX "kept_audit_by_time" ON "kept_audit" (by_time) WHERE by_time IS NOT NULL;
CREATE INDEX "kept_periods_by_id" ON "kept_periods" (by_id) WHERE by_id IS NOT NULL;
COMMIT;

CREATE TABLE public.kept_audit (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    by_time text COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.kept_catalog (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.kept_control (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.kept_cursors (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    by_due text COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.kept_format (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.kept_leases (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.kept_ledger (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    by_slot text COLLATE pg_catalog."C",
    by_task text COLLATE pg_catalog."C",
    by_status text COLLATE pg_catalog."C",
    unsettled text COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.kept_locks (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.kept_outages (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    by_start text COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.kept_output (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    in_order text COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.kept_periods (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    by_id text COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.kept_servers (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    by_tick text COLLATE pg_catalog."C",
    body text NOT NULL
);
CREATE TABLE public.kept_tasks (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.kept_troubles (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL,
    body text NOT NULL
);
INSERT INTO public.kept_audit VALUES ('6a1d744000000-5e869d6f', 223292026205482, '6a1d744000000-5e869d6f', '{"id":"6a1d744000000-5e869d6f","stamp":223292026205482,"at":1780315200.0,"user":"ops","host":"laptop","via":"cli","action":"interrupt"}');
INSERT INTO public.kept_audit VALUES ('6a1d744000000-8aa849fc', 223292026205482, '6a1d744000000-8aa849fc', '{"id":"6a1d744000000-8aa849fc","stamp":223292026205482,"at":1780315200.0,"user":"ops","host":"laptop","via":"cli","action":"run-now","target":"report","detail":"run 2519405ba388-6a1d7440-x603b"}');
INSERT INTO public.kept_catalog VALUES ('catalog', 223292026205482, '{"stamp":223292026205482,"releases":{"6b055cd48d5f":["cacfdbb4fbf4-b7c7e4e2","901f531ef9fd-ac999afb","2519405ba388-ac999afb","756657a9fbeb-c7b6a85b"]}}');
INSERT INTO public.kept_control VALUES ('control', 223292026205482, '{"stamp":223292026205482,"environment":"production","pause":{"since":1780300800.0,"by":"ops","reason":"a deploy","until":1780302600.0},"task_pauses":{"report":{"since":1780300800.0,"by":"ops","reason":"a deploy","until":1780302600.0}},"maintenance":{"since":1780300800.0,"by":"ops","reason":"a deploy","until":1780302600.0},"interrupts":1,"news":[{"paused":true,"task":"report","reason":"a deploy"}],"findings":[{"alarms":[["no server ticked for 1h","",""]],"lost":[],"outage":[1780297200.0,1780300800.0]}],"pruned_at":1780304400.0}');
INSERT INTO public.kept_cursors VALUES ('2519405ba388-ac999afb', 223292026205482, '6a1ec5c0:2519405ba388-ac999afb', '{"id":"2519405ba388-ac999afb","stamp":223292026205482,"start":1780401600,"due":1780401600,"since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
INSERT INTO public.kept_cursors VALUES ('756657a9fbeb-c7b6a85b', 223292026205482, '6a1e9b90:756657a9fbeb-c7b6a85b', '{"id":"756657a9fbeb-c7b6a85b","stamp":223292026205482,"start":1780390800,"due":1780390800,"since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
INSERT INTO public.kept_cursors VALUES ('901f531ef9fd-ac999afb', 223292026205482, '6a1ec5c0:901f531ef9fd-ac999afb', '{"id":"901f531ef9fd-ac999afb","stamp":223292026205482,"start":1780401600,"due":1780401600,"since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
INSERT INTO public.kept_cursors VALUES ('cacfdbb4fbf4-b7c7e4e2', 223292026205482, '6a1d8250:cacfdbb4fbf4-b7c7e4e2', '{"id":"cacfdbb4fbf4-b7c7e4e2","stamp":223292026205482,"start":1780318800,"due":1780318800,"stretch":"cacfdbb4fbf4-6a1d5820-s25c2","since":1780304400,"pruned_through":1780297200,"crowded_until":1780300800,"caught_up":60,"leftover":{"timing":{"expression":"0 7 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"start":60,"stop":120}}');
INSERT INTO public.kept_format VALUES ('format', 471594139830, '{"stamp":471594139830,"version":1,"prefix":"kept_"}');
INSERT INTO public.kept_leases VALUES ('01f9044126af92f4', 223292026205482, '{"id":"01f9044126af92f4","stamp":223292026205482,"host":"web-1","process":{"boot":"boot-1","namespace":"pid:[1]","pid":4242,"birth":"17"},"expires_at":1780315380.0,"release":"r","stopping":true,"reprieved":true}');
INSERT INTO public.kept_ledger VALUES ('2519405ba388-6a1d7440', 223292026205482, '6a1d7440:2519405ba388-6a1d7440', '2519405ba388:6a1d7440:6a1d7440', NULL, 'open:2519405ba388-6a1d7440', '{"id":"2519405ba388-6a1d7440","stamp":223292026205482,"task_id":"2519405ba388","task":"report","key":"report","slot":1780315200,"through":1780315200,"status":"waiting","owed":true,"owner":"01f9044126af92f4"}');
INSERT INTO public.kept_ledger VALUES ('2519405ba388-6a1d7440-x603b', 223292026205482, '6a1d7440:2519405ba388-6a1d7440-x603b', '2519405ba388:6a1d7440:6a1d7440-x603b', NULL, 'open:2519405ba388-6a1d7440-x603b', '{"id":"2519405ba388-6a1d7440-x603b","stamp":223292026205482,"task_id":"2519405ba388","task":"report","key":"report","slot":1780315200,"through":1780315200,"status":"waiting","source":"manual","owed":true,"request":"4427d0119eda"}');
INSERT INTO public.kept_ledger VALUES ('756657a9fbeb-6a1d4a10', 223292026205482, '6a1d4a10:756657a9fbeb-6a1d4a10', '756657a9fbeb:6a1d4a10:6a1d4a10', 'failed:6a1d4a10:756657a9fbeb-6a1d4a10', 'open:756657a9fbeb-6a1d4a10', '{"id":"756657a9fbeb-6a1d4a10","stamp":223292026205482,"task_id":"756657a9fbeb","task":"export","key":"export","slot":1780304400,"through":1780304400,"status":"failed","owed":true,"attempts":[{"host":"web-1","started_at":1780304400.0,"status":"failed","finished_at":1780304400.0,"exit_code":1}],"attempt_limit":3,"retry_at":1780304700.0}');
INSERT INTO public.kept_ledger VALUES ('901f531ef9fd-6a1d7440', 223292026205482, '6a1d7440:901f531ef9fd-6a1d7440', '901f531ef9fd:6a1d7440:6a1d7440', NULL, 'open:901f531ef9fd-6a1d7440', '{"id":"901f531ef9fd-6a1d7440","stamp":223292026205482,"task_id":"901f531ef9fd","task":"backup","key":"backup","slot":1780315200,"through":1780315200,"status":"running","attempts":[{"host":"web-1","started_at":1780315200.0}],"attempt_limit":3,"owner":"01f9044126af92f4"}');
INSERT INTO public.kept_ledger VALUES ('c98eed7c9fa0-69f3ed00', 223292026205482, '69f3ed00:c98eed7c9fa0-69f3ed00', 'c98eed7c9fa0:69f3ed00:69f3ed00', 'interrupted:69f3ed00:c98eed7c9fa0-69f3ed00', 'given_up:c98eed7c9fa0-69f3ed00', '{"id":"c98eed7c9fa0-69f3ed00","stamp":223292026205482,"task_id":"c98eed7c9fa0","task":"old","key":"old@web-0","slot":1777593600,"through":1777593600,"status":"interrupted","given_up":true,"attempts":[{"host":"web-0","started_at":1777593600.0,"status":"interrupted","error":"told to stop","output_size":8}],"cancelling":"ops","told_to_stop":true,"overdue":true,"warning":"a hook failed"}');
INSERT INTO public.kept_ledger VALUES ('c98eed7c9fa0-69f4c04a-s0001', 223292026205482, '69f4c04a:c98eed7c9fa0-69f4c04a-s0001', 'c98eed7c9fa0:69f4c04a:69f4c04a-s0001', 'missed:69f4c04a:c98eed7c9fa0-69f4c04a-s0001', NULL, '{"id":"c98eed7c9fa0-69f4c04a-s0001","stamp":223292026205482,"task_id":"c98eed7c9fa0","task":"old","key":"old@web-0","slot":1777647690,"through":1777647690,"status":"missed","timing":{"expression":"0 0 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]}}');
INSERT INTO public.kept_ledger VALUES ('cacfdbb4fbf4-6a1d4a10', 223292026205482, '6a1d4a10:cacfdbb4fbf4-6a1d4a10', 'cacfdbb4fbf4:6a1d4a10:6a1d4a10', NULL, NULL, '{"id":"cacfdbb4fbf4-6a1d4a10","stamp":223292026205482,"task_id":"cacfdbb4fbf4","task":"billing","key":"billing","slot":1780304400,"through":1780304400,"status":"succeeded","attempts":[{"host":"web-1","started_at":1780304400.0,"status":"succeeded","finished_at":1780304400.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO public.kept_ledger VALUES ('cacfdbb4fbf4-6a1d5820-s25c2', 223292026205482, '6a1d6630:cacfdbb4fbf4-6a1d5820-s25c2', 'cacfdbb4fbf4:6a1d6630:6a1d5820-s25c2', 'missed:6a1d6630:cacfdbb4fbf4-6a1d5820-s25c2', 'open:cacfdbb4fbf4-6a1d5820-s25c2', '{"id":"cacfdbb4fbf4-6a1d5820-s25c2","stamp":223292026205482,"task_id":"cacfdbb4fbf4","task":"billing","key":"billing","slot":1780308000,"through":1780311600,"status":"missed","timing":{"expression":"0 * * * *","zone":"Europe/Berlin","windows":[[21600,79200,true]]},"count":2,"owed":true,"cause":"downtime","reason":"no tick came in time"}');
INSERT INTO public.kept_ledger VALUES ('cacfdbb4fbf4-6a1d7440', 223292026205482, '6a1d7440:cacfdbb4fbf4-6a1d7440', 'cacfdbb4fbf4:6a1d7440:6a1d7440', NULL, NULL, '{"id":"cacfdbb4fbf4-6a1d7440","stamp":223292026205482,"task_id":"cacfdbb4fbf4","task":"billing","key":"billing","slot":1780315200,"through":1780315200,"status":"succeeded","attempts":[{"host":"web-1","started_at":1780315200.0,"status":"succeeded","finished_at":1780315200.0,"exit_code":0}],"attempt_limit":3}');
INSERT INTO public.kept_locks VALUES ('c3e88d87c013', 223292026205482, '{"id":"c3e88d87c013","stamp":223292026205482,"task":"backup","run_id":"901f531ef9fd-6a1d7440","owner":"01f9044126af92f4","host":"web-1","acquired_at":1780315200.0,"expires_at":1780401600.0}');
INSERT INTO public.kept_outages VALUES ('6a1d4a10', 223292026205482, '6a1d4a10', '{"id":"6a1d4a10","stamp":223292026205482,"start":1780304400.0,"end":1780315200.0}');
INSERT INTO public.kept_output VALUES ('c98eed7c9fa0-69f3ed00:0001:000000000000', 223292026205482, 'c98eed7c9fa0-69f3ed00:0001:000000000000', '{"id":"c98eed7c9fa0-69f3ed00:0001:000000000000","stamp":223292026205482,"offset":0,"text":"\u001b[31mno\n"}');
INSERT INTO public.kept_periods VALUES ('402b58dd9cc5', 223292026205482, '402b58dd9cc5', '{"id":"402b58dd9cc5","stamp":223292026205482,"task":"old","key":"2026-05","owner":"gone","completed_at":1777593601.0}');
INSERT INTO public.kept_servers VALUES ('90a044daab30', 223292026205482, '6a1d7440:90a044daab30', '{"id":"90a044daab30","stamp":223292026205482,"host":"web-1","first_tick":1780304400.0,"last_tick":1780315200.0,"version":"0.1.0","schedule_path":"/srv/shop/schedule.py","schedule_digest":"6b055cd48d5f","releases":{"6b055cd48d5f":{"file":"schedule.py","last_tick":1780315200.0,"passed_over":0}},"boot":"boot-1","rules":{"auto_catch_up":false,"min_gap_minutes":2,"max_attempts":3,"retry_after_minutes":5,"max_occurrences":50,"outage_after_minutes":10,"prune_after_days":90,"keep_runs":10000,"lease_seconds":180,"shutdown_seconds":5},"uid":1000}');
INSERT INTO public.kept_servers VALUES ('c10211fe48e3', 223292026205482, '00000000:c10211fe48e3', '{"id":"c10211fe48e3","stamp":223292026205482,"host":"web-0","skew":1.5,"releases":{"r":{"file":"old.py","last_tick":1777593600.0,"passed_over":1}},"load_error":"old.py:1: no such module","load_failure":["old.py",1777593600.0],"refusal":"its clock is wrong","stopped":true,"silence_announced":true}');
INSERT INTO public.kept_tasks VALUES ('2519405ba388', 223292026205482, '{"id":"2519405ba388","stamp":223292026205482,"key":"report","name":"report","kind":"exec","timing":{"expression":"0 12 * * *"},"summary":"true","place":"world.py:35","since":1780304400.0}');
INSERT INTO public.kept_tasks VALUES ('756657a9fbeb', 223292026205482, '{"id":"756657a9fbeb","stamp":223292026205482,"key":"export","name":"export","kind":"exec","timing":{"expression":"0 9 * * *"},"summary":"true","place":"world.py:35","replay":{},"since":1780304400.0}');
INSERT INTO public.kept_tasks VALUES ('901f531ef9fd', 223292026205482, '{"id":"901f531ef9fd","stamp":223292026205482,"key":"backup","name":"backup","kind":"exec","timing":{"expression":"0 12 * * *"},"summary":"true","place":"world.py:35","replay":{},"lock_minutes":1440.0,"since":1780304400.0}');
INSERT INTO public.kept_tasks VALUES ('c98eed7c9fa0', 223292026205482, '{"id":"c98eed7c9fa0","stamp":223292026205482,"key":"old@web-0","name":"old","kind":"call","timing":{"expression":"0 0 * * *","zone":"Asia/Tokyo","repeat_seconds":30,"windows":[[0,60,false]],"except_days":[20000]},"summary":"shop.old","description":"Zoë''s \"old\" task, 100% gone 🎉","place":"schedule.py:3","jitter_seconds":5,"replay":{"max_attempts":2,"max_occurrences":10,"latest_only":true,"in_order":true,"within_seconds":3600.0},"lock_minutes":5.0,"background":true,"timeout_seconds":60.0,"warn_after_minutes":0.5,"even_when_paused":true,"even_in_maintenance":true,"own_host":"web-0","hosts":["web-0"],"dormant":"it runs on web-0","at_boot":true,"stores_output":false,"conditional":true,"has_before":true,"has_after":true,"since":1777507200.0,"retired_at":1777680000.0,"pruned_through":1777593599}');
INSERT INTO public.kept_tasks VALUES ('cacfdbb4fbf4', 223292026205482, '{"id":"cacfdbb4fbf4","stamp":223292026205482,"key":"billing","name":"billing","kind":"exec","timing":{"expression":"0 * * * *","zone":"Europe/Berlin","windows":[[21600,79200,true]]},"summary":"true","place":"world.py:35","replay":{},"since":1780304400.0}');
INSERT INTO public.kept_troubles VALUES ('756657a9fbeb', 223292026205482, '{"id":"756657a9fbeb","stamp":223292026205482,"run_id":"756657a9fbeb-6a1d4a10","slot":1780304400,"status":"failed","failures":1,"alerted_at":1780304400.0}');
INSERT INTO public.kept_troubles VALUES ('c98eed7c9fa0', 223292026205482, '{"id":"c98eed7c9fa0","stamp":223292026205482,"run_id":"c98eed7c9fa0-69f3ed00","slot":1777593600,"locked_out":1,"alerted_give_up":true,"folded":2}');
ALTER TABLE ONLY public.kept_audit
    ADD CONSTRAINT kept_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_catalog
    ADD CONSTRAINT kept_catalog_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_control
    ADD CONSTRAINT kept_control_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_cursors
    ADD CONSTRAINT kept_cursors_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_format
    ADD CONSTRAINT kept_format_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_leases
    ADD CONSTRAINT kept_leases_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_ledger
    ADD CONSTRAINT kept_ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_locks
    ADD CONSTRAINT kept_locks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_outages
    ADD CONSTRAINT kept_outages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_output
    ADD CONSTRAINT kept_output_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_periods
    ADD CONSTRAINT kept_periods_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_servers
    ADD CONSTRAINT kept_servers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_tasks
    ADD CONSTRAINT kept_tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kept_troubles
    ADD CONSTRAINT kept_troubles_pkey PRIMARY KEY (id);
CREATE INDEX kept_audit_by_time ON public.kept_audit USING btree (by_time) WHERE (by_time IS NOT NULL);
CREATE INDEX kept_cursors_by_due ON public.kept_cursors USING btree (by_due) WHERE (by_due IS NOT NULL);
CREATE INDEX kept_ledger_by_slot ON public.kept_ledger USING btree (by_slot) WHERE (by_slot IS NOT NULL);
CREATE INDEX kept_ledger_by_status ON public.kept_ledger USING btree (by_status) WHERE (by_status IS NOT NULL);
CREATE INDEX kept_ledger_by_task ON public.kept_ledger USING btree (by_task) WHERE (by_task IS NOT NULL);
CREATE INDEX kept_ledger_unsettled ON public.kept_ledger USING btree (unsettled) WHERE (unsettled IS NOT NULL);
CREATE INDEX kept_outages_by_start ON public.kept_outages USING btree (by_start) WHERE (by_start IS NOT NULL);
CREATE INDEX kept_output_in_order ON public.kept_output USING btree (in_order) WHERE (in_order IS NOT NULL);
CREATE INDEX kept_periods_by_id ON public.kept_periods USING btree (by_id) WHERE (by_id IS NOT NULL);
CREATE INDEX kept_servers_by_tick ON public.kept_servers USING btree (by_tick) WHERE (by_tick IS NOT NULL);

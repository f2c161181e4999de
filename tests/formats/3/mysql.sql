CREATE TABLE `kept_activity` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `kept_alerts` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_time` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_alerts_by_time` (`by_time`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_alerts` VALUES ('6a1d4a1000000-07a192f2',21802928286014,'6a1d4a1000000-07a192f2','{\"id\":\"6a1d4a1000000-07a192f2\",\"stamp\":21802928286014,\"at\":1780304400.0,\"topic\":\"failure\",\"headline\":\"export failed for 2026-06-01T09:00:00Z, exit 1, attempt 1 of 3\",\"task_id\":\"756657a9fbeb\",\"task\":\"export\",\"host\":\"web-1\",\"run_id\":\"756657a9fbeb-6a1d4a10\",\"attempt\":1,\"incident\":\"756657a9fbeb\"}');
INSERT INTO `kept_alerts` VALUES ('6a1d744000000-1a4edcc9',21802928286014,'6a1d744000000-1a4edcc9','{\"id\":\"6a1d744000000-1a4edcc9\",\"stamp\":21802928286014,\"at\":1780315200.0,\"topic\":\"outage\",\"headline\":\"no server ticked schedule.py for 3h\",\"detail\":\"From 2026-06-01T09:00:00Z to 2026-06-01T12:00:00Z.\\n2 slots were missed, and 2 of them are owed.\\nbilling: 2 missed, 2 owed\"}');
CREATE TABLE `kept_aliases` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `kept_audit` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_time` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_audit_by_time` (`by_time`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_audit` VALUES ('6a1d744000000-9c0273d1',21802928286014,'6a1d744000000-9c0273d1','{\"id\":\"6a1d744000000-9c0273d1\",\"stamp\":21802928286014,\"at\":1780315200.0,\"user\":\"ops\",\"host\":\"laptop\",\"via\":\"cli\",\"action\":\"run-now\",\"target\":\"report\",\"detail\":\"run 2519405ba388-6a1d7440-x0000\"}');
INSERT INTO `kept_audit` VALUES ('6a1d744000000-fd715bdd',21802928286014,'6a1d744000000-fd715bdd','{\"id\":\"6a1d744000000-fd715bdd\",\"stamp\":21802928286014,\"at\":1780315200.0,\"user\":\"ops\",\"host\":\"laptop\",\"via\":\"cli\",\"action\":\"interrupt\"}');
CREATE TABLE `kept_breaches` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `kept_catalog` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_host` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_catalog_by_host` (`by_host`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_catalog` VALUES ('c48daeba4ea5',21802928286014,'-:c48daeba4ea5','{\"id\":\"c48daeba4ea5\",\"stamp\":21802928286014,\"schedule\":\"schedule.py\",\"buckets\":{\"ec2\":\"9b3e021afc14\",\"3ff\":\"0057635ce428\",\"c42\":\"75c784ca5728\",\"428\":\"4279209f8719\"},\"size\":4}');
CREATE TABLE `kept_control` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_control` VALUES ('control',21802928286014,'{\"stamp\":21802928286014,\"state_id\":\"e52fbfb60ef2d867\",\"environment\":\"production\",\"interrupts\":1,\"revision\":1,\"tasks_revision\":1,\"parked_under\":{\"schedule.py\":\"8f97c87747a5\"},\"pruned_at\":1780304400.0}');
CREATE TABLE `kept_format` (
  `id` varbinary(120) NOT NULL,
  `stamp` bigint(20) NOT NULL,
  `body` longtext NOT NULL,
  `identity` float NOT NULL DEFAULT 0,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_format` VALUES ('format',168487316059904,'{\"stamp\":168487316059904,\"version\":3,\"prefix\":\"kept_\"}',0);
CREATE TABLE `kept_incidents` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_incidents` VALUES ('756657a9fbeb',21802928286014,'{\"id\":\"756657a9fbeb\",\"stamp\":21802928286014,\"run_id\":\"756657a9fbeb-6a1d4a10\",\"slot\":1780304400,\"status\":\"failed\",\"failures\":1,\"failed_slots\":1,\"alerted_at\":1780304400.0,\"alerted_failure\":true}');
CREATE TABLE `kept_leases` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_leases` VALUES ('1a92b2480bd0e3d8',21802928286014,'{\"id\":\"1a92b2480bd0e3d8\",\"stamp\":21802928286014,\"host\":\"web-1\",\"process\":{\"boot\":\"boot-1\",\"namespace\":\"pid:[1]\",\"pid\":4242,\"birth\":\"17\"},\"expires_at\":1780315380.0,\"reprieved\":true}');
CREATE TABLE `kept_ledger` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_slot` varbinary(120) DEFAULT NULL,
  `by_task` varbinary(120) DEFAULT NULL,
  `by_status` varbinary(120) DEFAULT NULL,
  `unsettled` varbinary(120) DEFAULT NULL,
  `by_wait` varbinary(120) DEFAULT NULL,
  `by_wake` varbinary(120) DEFAULT NULL,
  `by_key` varbinary(120) DEFAULT NULL,
  `task_id` longtext NOT NULL,
  `task` longtext NOT NULL,
  `key` longtext NOT NULL,
  `slot` bigint(20) NOT NULL,
  `through` bigint(20) NOT NULL,
  `status` varchar(20) NOT NULL,
  `trigger` varchar(20) NOT NULL,
  `count` bigint(20) NOT NULL,
  `previous_slot` bigint(20) DEFAULT NULL,
  `owed` tinyint(1) NOT NULL,
  `given_up` tinyint(1) NOT NULL,
  `released` tinyint(1) NOT NULL,
  `attempt_limit` bigint(20) NOT NULL,
  `retry_wait` double DEFAULT NULL,
  `best_effort` tinyint(1) NOT NULL,
  `retry_at` double DEFAULT NULL,
  `owner` longtext NOT NULL,
  `follows` longtext NOT NULL,
  `waiting_since` bigint(20) NOT NULL,
  `awaited_as` longtext NOT NULL,
  `tried_at` bigint(20) NOT NULL,
  `request` longtext NOT NULL,
  `retried` tinyint(1) NOT NULL,
  `forced` tinyint(1) NOT NULL,
  `for_later` tinyint(1) NOT NULL,
  `run_key` longtext NOT NULL,
  `cancelling` longtext NOT NULL,
  `told_to_stop` tinyint(1) NOT NULL,
  `overdue` tinyint(1) NOT NULL,
  `warning` longtext NOT NULL,
  `timing` longtext DEFAULT NULL,
  `reason` longtext DEFAULT NULL,
  `params` longtext DEFAULT NULL,
  `secret_params` longtext DEFAULT NULL,
  `uses` longtext DEFAULT NULL,
  `after` longtext DEFAULT NULL,
  `parked` longtext DEFAULT NULL,
  `backfill` longtext DEFAULT NULL,
  `earlier_attempts` longtext DEFAULT NULL,
  `host` longtext DEFAULT NULL,
  `started_at` double DEFAULT NULL,
  `attempt_status` varchar(20) DEFAULT NULL,
  `finished_at` double DEFAULT NULL,
  `exit_code` bigint(20) DEFAULT NULL,
  `error` longtext DEFAULT NULL,
  `summary` longtext DEFAULT NULL,
  `output_size` bigint(20) DEFAULT NULL,
  `cpu_seconds` double DEFAULT NULL,
  `peak_memory` bigint(20) DEFAULT NULL,
  `attempts` bigint(20) NOT NULL,
  `cause` longtext DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_ledger_by_task` (`by_task`),
  KEY `kept_ledger_by_wake` (`by_wake`),
  KEY `kept_ledger_by_wait` (`by_wait`),
  KEY `kept_ledger_by_status` (`by_status`),
  KEY `kept_ledger_by_slot` (`by_slot`),
  KEY `kept_ledger_by_key` (`by_key`),
  KEY `kept_ledger_unsettled` (`unsettled`),
  CONSTRAINT `kept_ledger_status_check` CHECK (`status` = 'cancelled' or `status` = 'deferred' or `status` = 'failed' or `status` = 'interrupted' or `status` = 'lost' or `status` = 'missed' or `status` = 'queued' or `status` = 'resolved' or `status` = 'running' or `status` = 'skipped' or `status` = 'succeeded' or `status` = 'timed_out' or `status` = 'upcoming' or `status` = 'waiting'),
  CONSTRAINT `kept_ledger_trigger_check` CHECK (`trigger` = 'backfill' or `trigger` = 'catchup' or `trigger` = 'manual' or `trigger` = 'scheduled'),
  CONSTRAINT `kept_ledger_attempt_status_check` CHECK (`attempt_status` = 'cancelled' or `attempt_status` = 'deferred' or `attempt_status` = 'failed' or `attempt_status` = 'interrupted' or `attempt_status` = 'lost' or `attempt_status` = 'missed' or `attempt_status` = 'queued' or `attempt_status` = 'resolved' or `attempt_status` = 'running' or `attempt_status` = 'skipped' or `attempt_status` = 'succeeded' or `attempt_status` = 'timed_out' or `attempt_status` = 'upcoming' or `attempt_status` = 'waiting'),
  CONSTRAINT `kept_ledger_slots_check` CHECK (`through` >= `slot` and `count` > 0),
  CONSTRAINT `kept_ledger_owed_check` CHECK (`owed` <> 1 or `status` <> 'queued' and `status` <> 'resolved' and `status` <> 'succeeded'),
  CONSTRAINT `kept_ledger_attempts_check` CHECK (`attempts` > 0 = (`started_at` is not null))
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_ledger` VALUES ('2519405ba388-6a1d7440',21802928286014,'6a1d7440:2519405ba388-6a1d7440','2519405ba388:6a1d7440:6a1d7440',NULL,'open:2519405ba388-6a1d7440',NULL,NULL,NULL,'2519405ba388','report','report',1780315200,1780315200,'waiting','scheduled',1,1780228800,1,0,0,0,NULL,0,NULL,'1a92b2480bd0e3d8','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO `kept_ledger` VALUES ('2519405ba388-6a1d7440-x0000',21802928286014,'6a1d7440:2519405ba388-6a1d7440-x0000','2519405ba388:6a1d7440:6a1d7440-x0000',NULL,'open:2519405ba388.6a1d7440-x0000',NULL,NULL,NULL,'2519405ba388','report','report',1780315200,1780315200,'waiting','manual',1,NULL,1,0,0,0,NULL,0,NULL,'','',1780315200,'',0,'8b13eed287eb',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO `kept_ledger` VALUES ('756657a9fbeb-6a1d4a10',21802928286014,'6a1d4a10:756657a9fbeb-6a1d4a10','756657a9fbeb:6a1d4a10:6a1d4a10','failed:6a1d4a10:756657a9fbeb-6a1d4a10','parked:756657a9fbeb-6a1d4a10',NULL,'6a1e9b90:756657a9fbeb-6a1d4a10',NULL,'756657a9fbeb','export','export',1780304400,1780304400,'failed','scheduled',1,1780218000,1,0,0,3,NULL,0,1780304700,'','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,'{\"until\":1780390800.0}',NULL,NULL,'web-1',1780304400,'failed',1780304400,1,'','',0,NULL,NULL,1,NULL);
INSERT INTO `kept_ledger` VALUES ('901f531ef9fd-6a1d7440',21802928286014,'6a1d7440:901f531ef9fd-6a1d7440','901f531ef9fd:6a1d7440:6a1d7440',NULL,'open:901f531ef9fd-6a1d7440',NULL,NULL,NULL,'901f531ef9fd','backup','backup',1780315200,1780315200,'running','scheduled',1,1780228800,0,0,0,3,NULL,0,NULL,'1a92b2480bd0e3d8','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780315200,'running',NULL,NULL,'','',0,NULL,NULL,1,NULL);
INSERT INTO `kept_ledger` VALUES ('cacfdbb4fbf4-6a1d4a10',21802928286014,'6a1d4a10:cacfdbb4fbf4-6a1d4a10','cacfdbb4fbf4:6a1d4a10:6a1d4a10',NULL,NULL,NULL,NULL,NULL,'cacfdbb4fbf4','billing','billing',1780304400,1780304400,'succeeded','scheduled',1,1780300800,0,0,0,3,NULL,0,NULL,'','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780304400,'succeeded',1780304400,0,'','',0,NULL,NULL,1,NULL);
INSERT INTO `kept_ledger` VALUES ('cacfdbb4fbf4-6a1d5820-s0857',21802928286014,'6a1d6630:cacfdbb4fbf4-6a1d5820-s0857','cacfdbb4fbf4:6a1d6630:6a1d5820-s0857','missed:6a1d6630:cacfdbb4fbf4-6a1d5820-s0857','parked:cacfdbb4fbf4-6a1d5820-s0857',NULL,'6a1ea9a0:cacfdbb4fbf4-6a1d5820-s0857',NULL,'cacfdbb4fbf4','billing','billing',1780308000,1780311600,'missed','scheduled',2,1780304400,1,0,0,0,NULL,0,NULL,'','',0,'',0,'',0,0,0,'','',0,0,'','{\"expression\":\"0 * * * *\",\"zone\":\"Europe/Berlin\",\"windows\":[[21600,79200,true]]}','{\"cause\":\"downtime\"}',NULL,NULL,NULL,NULL,'{\"until\":1780394400.0}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,'downtime');
INSERT INTO `kept_ledger` VALUES ('cacfdbb4fbf4-6a1d7440',21802928286014,'6a1d7440:cacfdbb4fbf4-6a1d7440','cacfdbb4fbf4:6a1d7440:6a1d7440',NULL,NULL,NULL,NULL,NULL,'cacfdbb4fbf4','billing','billing',1780315200,1780315200,'succeeded','scheduled',1,1780311600,0,0,0,3,NULL,0,NULL,'','',0,'',0,'',0,0,0,'','',0,0,'',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'web-1',1780315200,'succeeded',1780315200,0,'','',0,NULL,NULL,1,NULL);
CREATE TABLE `kept_locks` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_locks` VALUES ('c3e88d87c013',21802928286014,'{\"id\":\"c3e88d87c013\",\"stamp\":21802928286014,\"task\":\"backup\",\"run_id\":\"901f531ef9fd-6a1d7440\",\"owner\":\"1a92b2480bd0e3d8\",\"host\":\"web-1\",\"acquired_at\":1780315200.0,\"expires_at\":1780401600.0}');
CREATE TABLE `kept_once_keys` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_task` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_once_keys_by_task` (`by_task`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `kept_outages` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_start` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_outages_by_start` (`by_start`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_outages` VALUES ('6a1d4a10',21802928286014,'6a1d4a10','{\"id\":\"6a1d4a10\",\"stamp\":21802928286014,\"start\":1780304400.0,\"end\":1780315200.0}');
CREATE TABLE `kept_output` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `in_order` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_output_in_order` (`in_order`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
SET @saved_cs_client     = @@character_set_client;
SET character_set_client = utf8mb4;
/*!50001 CREATE VIEW `kept_runs` AS SELECT
 NULL AS `id`,
 NULL AS `task`,
 NULL AS `slot`,
 NULL AS `through`,
 NULL AS `status`,
 NULL AS `source`,
 NULL AS `owed`,
 NULL AS `given_up`,
 NULL AS `attempts`,
 NULL AS `host`,
 NULL AS `started_at`,
 NULL AS `finished_at`,
 NULL AS `exit_code`,
 NULL AS `slot_count`,
 NULL AS `seconds`,
 NULL AS `error`,
 NULL AS `summary`,
 NULL AS `cpu_seconds`,
 NULL AS `peak_memory`,
 NULL AS `cause`,
 NULL AS `reason`,
 NULL AS `params`,
 NULL AS `task_id` */;
SET character_set_client = @saved_cs_client;
CREATE TABLE `kept_sample_activity` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_activity` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"at\":1780315200.1234567,\"running\":{\"a\":{\"cpu_percent\":1780315200.1234567,\"memory\":77,\"progress\":{\"done\":1780315200.1234567,\"total\":1780315200.1234567,\"note\":\"sample\"}}},\"waiting\":{\"a\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77,\"earlier\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77}}},\"behind\":\"sample\",\"stalled\":\"sample\"}');
CREATE TABLE `kept_sample_alerts` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_time` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_alerts_by_time` (`by_time`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_alerts` VALUES ('sample',249173639967238,'sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"at\":1780315200.1234567,\"topic\":\"restore\",\"headline\":\"sample\",\"detail\":\"sample\",\"summary\":\"sample\",\"task_id\":\"sample\",\"task\":\"sample\",\"host\":\"sample\",\"run_id\":\"sample\",\"attempt\":77,\"incident\":\"sample\",\"folded\":77,\"deliveries\":{\"a\":{\"done\":true,\"next_try\":1780315200.1234567,\"failures\":77,\"error\":\"sample\"}}}');
CREATE TABLE `kept_sample_aliases` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_aliases` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"ledgers\":[[\"sample\",\"sample\"],[\"sample\",\"sample\"]]}');
CREATE TABLE `kept_sample_audit` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_time` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_audit_by_time` (`by_time`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_audit` VALUES ('sample',249173639967238,'sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"at\":1780315200.1234567,\"user\":\"sample\",\"host\":\"sample\",\"via\":\"sample\",\"action\":\"sample\",\"target\":\"sample\",\"detail\":\"sample\",\"tasks\":{\"a\":[\"sample\",\"sample\"]}}');
CREATE TABLE `kept_sample_breaches` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_breaches` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"slot\":77,\"deadline\":77,\"alerted_at\":1780315200.1234567}');
CREATE TABLE `kept_sample_catalog` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_host` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_catalog_by_host` (`by_host`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_catalog` VALUES ('sample',249173639967238,'1d1d495880b0:sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"schedule\":\"sample\",\"dynamic_source\":\"sample\",\"host\":\"sample\",\"buckets\":{\"a\":\"sample\"},\"size\":77,\"mass_loss\":true}');
CREATE TABLE `kept_sample_control` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_control` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"state_id\":\"sample\",\"environment\":\"sample\",\"pause\":{\"since\":1780315200.1234567,\"by\":\"sample\",\"reason\":\"sample\",\"until\":1780315200.1234567,\"task\":\"sample\"},\"task_pauses\":{\"a\":{\"since\":1780315200.1234567,\"by\":\"sample\",\"reason\":\"sample\",\"until\":1780315200.1234567,\"task\":\"sample\"}},\"tag_pauses\":{\"a\":{\"since\":1780315200.1234567,\"by\":\"sample\",\"reason\":\"sample\",\"until\":1780315200.1234567,\"task\":\"sample\"}},\"maintenance\":{\"since\":1780315200.1234567,\"by\":\"sample\",\"reason\":\"sample\",\"until\":1780315200.1234567,\"task\":\"sample\"},\"interrupts\":77,\"notices\":[{\"type\":\"Skipped\",\"row\":{\"id\":\"sample\",\"stamp\":77,\"task_id\":\"sample\",\"task\":\"sample\",\"key\":\"sample\",\"slot\":77,\"through\":77,\"status\":\"failed\",\"trigger\":\"catchup\",\"timing\":{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true,\"union\":[{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true},{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true}]},\"count\":77,\"previous_slot\":77,\"owed\":true,\"given_up\":true,\"reason\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77,\"earlier\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77}},\"released\":true,\"params\":{\"a\":\"sample\"},\"secret_params\":{\"a\":\"sample\"},\"attempts\":[{\"host\":\"sample\",\"started_at\":1780315200.1234567,\"status\":\"failed\",\"finished_at\":1780315200.1234567,\"exit_code\":77,\"error\":\"sample\",\"summary\":\"sample\",\"output_size\":77,\"cpu_seconds\":1780315200.1234567,\"peak_memory\":77},{\"host\":\"sample\",\"started_at\":1780315200.1234567,\"status\":\"failed\",\"finished_at\":1780315200.1234567,\"exit_code\":77,\"error\":\"sample\",\"summary\":\"sample\",\"output_size\":77,\"cpu_seconds\":1780315200.1234567,\"peak_memory\":77}],\"attempt_limit\":77,\"retry_wait\":1780315200.1234567,\"best_effort\":true,\"retry_at\":1780315200.1234567,\"owner\":\"sample\",\"uses\":[\"sample\",\"sample\"],\"after\":[\"sample\",\"sample\"],\"follows\":\"sample\",\"waiting_since\":77,\"parked\":{\"until\":1780315200.1234567,\"under\":\"sample\"},\"awaited_as\":\"sample\",\"tried_at\":77,\"request\":\"sample\",\"retried\":true,\"forced\":true,\"backfill\":{\"id\":\"sample\",\"at\":77,\"size\":77,\"parallel\":77,\"after\":[\"sample\",\"sample\"]},\"for_later\":true,\"run_key\":\"sample\",\"cancelling\":\"sample\",\"told_to_stop\":true,\"overdue\":true,\"warning\":\"sample\"}},{\"type\":\"Lost\",\"row\":{\"id\":\"sample\",\"stamp\":77,\"task_id\":\"sample\",\"task\":\"sample\",\"key\":\"sample\",\"slot\":77,\"through\":77,\"status\":\"failed\",\"trigger\":\"catchup\",\"timing\":{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true,\"union\":[{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true},{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true}]},\"count\":77,\"previous_slot\":77,\"owed\":true,\"given_up\":true,\"reason\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77,\"earlier\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77}},\"released\":true,\"params\":{\"a\":\"sample\"},\"secret_params\":{\"a\":\"sample\"},\"attempts\":[{\"host\":\"sample\",\"started_at\":1780315200.1234567,\"status\":\"failed\",\"finished_at\":1780315200.1234567,\"exit_code\":77,\"error\":\"sample\",\"summary\":\"sample\",\"output_size\":77,\"cpu_seconds\":1780315200.1234567,\"peak_memory\":77},{\"host\":\"sample\",\"started_at\":1780315200.1234567,\"status\":\"failed\",\"finished_at\":1780315200.1234567,\"exit_code\":77,\"error\":\"sample\",\"summary\":\"sample\",\"output_size\":77,\"cpu_seconds\":1780315200.1234567,\"peak_memory\":77}],\"attempt_limit\":77,\"retry_wait\":1780315200.1234567,\"best_effort\":true,\"retry_at\":1780315200.1234567,\"owner\":\"sample\",\"uses\":[\"sample\",\"sample\"],\"after\":[\"sample\",\"sample\"],\"follows\":\"sample\",\"waiting_since\":77,\"parked\":{\"until\":1780315200.1234567,\"under\":\"sample\"},\"awaited_as\":\"sample\",\"tried_at\":77,\"request\":\"sample\",\"retried\":true,\"forced\":true,\"backfill\":{\"id\":\"sample\",\"at\":77,\"size\":77,\"parallel\":77,\"after\":[\"sample\",\"sample\"]},\"for_later\":true,\"run_key\":\"sample\",\"cancelling\":\"sample\",\"told_to_stop\":true,\"overdue\":true,\"warning\":\"sample\"}},{\"type\":\"OutageFound\",\"start\":1780315200.1234567,\"end\":1780315200.1234567},{\"type\":\"Paused\",\"task\":\"sample\",\"reason\":\"sample\"},{\"type\":\"Continued\",\"task\":\"sample\"}],\"revision\":77,\"tasks_revision\":77,\"identity\":\"sample\",\"restore\":{\"noticed_at\":1780315200.1234567,\"backup_at\":1780315200.1234567,\"until\":77,\"evidence\":\"sample\",\"holding\":true,\"settled\":true,\"new_tasks_from\":1780315200.1234567,\"doubt_ends\":77,\"task_doubt_ends\":{\"a\":77}},\"restores\":77,\"queues\":{\"a\":77},\"parked_under\":{\"a\":\"sample\"},\"pruned_at\":1780315200.1234567,\"swept_through\":1780315200.1234567,\"deletion_count\":77}');
CREATE TABLE `kept_sample_format` (
  `id` varbinary(120) NOT NULL,
  `stamp` bigint(20) NOT NULL,
  `body` longtext NOT NULL,
  `identity` float NOT NULL DEFAULT 0,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_format` VALUES ('format',149843992281241,'{\"stamp\":149843992281241,\"version\":3,\"prefix\":\"kept_sample_\"}',0);
CREATE TABLE `kept_sample_incidents` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_incidents` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"run_id\":\"sample\",\"slot\":77,\"status\":\"failed\",\"failures\":77,\"failed_slots\":77,\"locked_out\":77,\"alerted_at\":1780315200.1234567,\"alerted_failure\":true,\"alerted_give_up\":true,\"folded\":77,\"ack\":{\"by\":\"sample\",\"until\":1780315200.1234567,\"reason\":\"sample\",\"ending\":\"sample\"},\"risk_deadline\":77}');
CREATE TABLE `kept_sample_leases` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_leases` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"host\":\"sample\",\"process\":{\"boot\":\"sample\",\"namespace\":\"sample\",\"pid\":77,\"birth\":\"sample\"},\"expires_at\":1780315200.1234567,\"release\":\"sample\",\"stopping\":true,\"reprieved\":true}');
CREATE TABLE `kept_sample_ledger` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_slot` varbinary(120) DEFAULT NULL,
  `by_task` varbinary(120) DEFAULT NULL,
  `by_status` varbinary(120) DEFAULT NULL,
  `unsettled` varbinary(120) DEFAULT NULL,
  `by_wait` varbinary(120) DEFAULT NULL,
  `by_wake` varbinary(120) DEFAULT NULL,
  `by_key` varbinary(120) DEFAULT NULL,
  `task_id` longtext NOT NULL,
  `task` longtext NOT NULL,
  `key` longtext NOT NULL,
  `slot` bigint(20) NOT NULL,
  `through` bigint(20) NOT NULL,
  `status` varchar(20) NOT NULL,
  `trigger` varchar(20) NOT NULL,
  `count` bigint(20) NOT NULL,
  `previous_slot` bigint(20) DEFAULT NULL,
  `owed` tinyint(1) NOT NULL,
  `given_up` tinyint(1) NOT NULL,
  `released` tinyint(1) NOT NULL,
  `attempt_limit` bigint(20) NOT NULL,
  `retry_wait` double DEFAULT NULL,
  `best_effort` tinyint(1) NOT NULL,
  `retry_at` double DEFAULT NULL,
  `owner` longtext NOT NULL,
  `follows` longtext NOT NULL,
  `waiting_since` bigint(20) NOT NULL,
  `awaited_as` longtext NOT NULL,
  `tried_at` bigint(20) NOT NULL,
  `request` longtext NOT NULL,
  `retried` tinyint(1) NOT NULL,
  `forced` tinyint(1) NOT NULL,
  `for_later` tinyint(1) NOT NULL,
  `run_key` longtext NOT NULL,
  `cancelling` longtext NOT NULL,
  `told_to_stop` tinyint(1) NOT NULL,
  `overdue` tinyint(1) NOT NULL,
  `warning` longtext NOT NULL,
  `timing` longtext DEFAULT NULL,
  `reason` longtext DEFAULT NULL,
  `params` longtext DEFAULT NULL,
  `secret_params` longtext DEFAULT NULL,
  `uses` longtext DEFAULT NULL,
  `after` longtext DEFAULT NULL,
  `parked` longtext DEFAULT NULL,
  `backfill` longtext DEFAULT NULL,
  `earlier_attempts` longtext DEFAULT NULL,
  `host` longtext DEFAULT NULL,
  `started_at` double DEFAULT NULL,
  `attempt_status` varchar(20) DEFAULT NULL,
  `finished_at` double DEFAULT NULL,
  `exit_code` bigint(20) DEFAULT NULL,
  `error` longtext DEFAULT NULL,
  `summary` longtext DEFAULT NULL,
  `output_size` bigint(20) DEFAULT NULL,
  `cpu_seconds` double DEFAULT NULL,
  `peak_memory` bigint(20) DEFAULT NULL,
  `attempts` bigint(20) NOT NULL,
  `cause` longtext DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_ledger_by_task` (`by_task`),
  KEY `kept_sample_ledger_by_status` (`by_status`),
  KEY `kept_sample_ledger_by_slot` (`by_slot`),
  KEY `kept_sample_ledger_by_wait` (`by_wait`),
  KEY `kept_sample_ledger_by_key` (`by_key`),
  KEY `kept_sample_ledger_by_wake` (`by_wake`),
  KEY `kept_sample_ledger_unsettled` (`unsettled`),
  CONSTRAINT `kept_sample_ledger_status_check` CHECK (`status` = 'cancelled' or `status` = 'deferred' or `status` = 'failed' or `status` = 'interrupted' or `status` = 'lost' or `status` = 'missed' or `status` = 'queued' or `status` = 'resolved' or `status` = 'running' or `status` = 'skipped' or `status` = 'succeeded' or `status` = 'timed_out' or `status` = 'upcoming' or `status` = 'waiting'),
  CONSTRAINT `kept_sample_ledger_trigger_check` CHECK (`trigger` = 'backfill' or `trigger` = 'catchup' or `trigger` = 'manual' or `trigger` = 'scheduled'),
  CONSTRAINT `kept_sample_ledger_attempt_status_check` CHECK (`attempt_status` = 'cancelled' or `attempt_status` = 'deferred' or `attempt_status` = 'failed' or `attempt_status` = 'interrupted' or `attempt_status` = 'lost' or `attempt_status` = 'missed' or `attempt_status` = 'queued' or `attempt_status` = 'resolved' or `attempt_status` = 'running' or `attempt_status` = 'skipped' or `attempt_status` = 'succeeded' or `attempt_status` = 'timed_out' or `attempt_status` = 'upcoming' or `attempt_status` = 'waiting'),
  CONSTRAINT `kept_sample_ledger_slots_check` CHECK (`through` >= `slot` and `count` > 0),
  CONSTRAINT `kept_sample_ledger_owed_check` CHECK (`owed` <> 1 or `status` <> 'queued' and `status` <> 'resolved' and `status` <> 'succeeded'),
  CONSTRAINT `kept_sample_ledger_attempts_check` CHECK (`attempts` > 0 = (`started_at` is not null))
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_ledger` VALUES ('sample',249173639967238,'0000004d:sample','sample:0000004d:','failed:0000004d:sample','parked:sample','sample:sample','00000000:sample','sample:sample:sample','sample','sample','sample',77,77,'failed','catchup',77,77,1,1,1,77,1780315200.1234567,1,1780315200.1234567,'sample','sample',77,'sample',77,'sample',1,1,1,'sample','sample',1,1,'sample','{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true,\"union\":[{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true},{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true}]}','{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77,\"earlier\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77}}','{\"a\":\"sample\"}','{\"a\":\"sample\"}','[\"sample\",\"sample\"]','[\"sample\",\"sample\"]','{\"until\":1780315200.1234567,\"under\":\"sample\"}','{\"id\":\"sample\",\"at\":77,\"size\":77,\"parallel\":77,\"after\":[\"sample\",\"sample\"]}','[{\"host\":\"sample\",\"started_at\":1780315200.1234567,\"status\":\"failed\",\"finished_at\":1780315200.1234567,\"exit_code\":77,\"error\":\"sample\",\"summary\":\"sample\",\"output_size\":77,\"cpu_seconds\":1780315200.1234567,\"peak_memory\":77}]','sample',1780315200.1234567,'failed',1780315200.1234567,77,'sample','sample',77,1780315200.1234567,77,2,'downtime');
CREATE TABLE `kept_sample_locks` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_locks` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"task\":\"sample\",\"run_id\":\"sample\",\"owner\":\"sample\",\"host\":\"sample\",\"acquired_at\":1780315200.1234567,\"expires_at\":1780315200.1234567,\"of_backfill\":true}');
CREATE TABLE `kept_sample_once_keys` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_task` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_once_keys_by_task` (`by_task`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_once_keys` VALUES ('sample',249173639967238,'1d1d495880b0:sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"task\":\"sample\",\"holder\":{\"id\":\"sample\",\"stamp\":77,\"host\":\"sample\",\"process\":{\"boot\":\"sample\",\"namespace\":\"sample\",\"pid\":77,\"birth\":\"sample\"},\"expires_at\":1780315200.1234567,\"release\":\"sample\",\"stopping\":true,\"reprieved\":true},\"completed_at\":1780315200.1234567}');
CREATE TABLE `kept_sample_outages` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_start` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_outages_by_start` (`by_start`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_outages` VALUES ('sample',249173639967238,'sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"start\":1780315200.1234567,\"end\":1780315200.1234567}');
CREATE TABLE `kept_sample_output` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `in_order` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_output_in_order` (`in_order`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_output` VALUES ('sample',249173639967238,'sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"offset\":77,\"text\":\"sample\"}');
SET @saved_cs_client     = @@character_set_client;
SET character_set_client = utf8mb4;
/*!50001 CREATE VIEW `kept_sample_runs` AS SELECT
 NULL AS `id`,
 NULL AS `task`,
 NULL AS `slot`,
 NULL AS `through`,
 NULL AS `status`,
 NULL AS `source`,
 NULL AS `owed`,
 NULL AS `given_up`,
 NULL AS `attempts`,
 NULL AS `host`,
 NULL AS `started_at`,
 NULL AS `finished_at`,
 NULL AS `exit_code`,
 NULL AS `slot_count`,
 NULL AS `seconds`,
 NULL AS `error`,
 NULL AS `summary`,
 NULL AS `cpu_seconds`,
 NULL AS `peak_memory`,
 NULL AS `cause`,
 NULL AS `reason`,
 NULL AS `params`,
 NULL AS `task_id` */;
SET character_set_client = @saved_cs_client;
CREATE TABLE `kept_sample_schedules` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_schedules` VALUES ('sample',249173639967238,'{\"id\":\"sample\",\"stamp\":249173639967238,\"name\":\"sample\",\"host\":\"sample\",\"path\":\"sample\",\"zone\":\"sample\",\"last_tick\":1780315200.1234567,\"outage_after\":1780315200.1234567,\"releases\":{\"a\":{\"first\":1780315200.1234567,\"last\":1780315200.1234567,\"host\":\"sample\"}},\"answers\":{\"a\":{\"at\":1780315200.1234567,\"previous_at\":1780315200.1234567,\"invalid\":{\"a\":\"sample\"},\"invalid_count\":77}},\"clashes\":{\"a\":{\"task\":\"sample\",\"owner\":\"sample\",\"catalog\":\"sample\",\"same_command\":true}},\"missed_since\":1780315200.1234567,\"down\":true,\"stranded\":[\"sample\",\"sample\"],\"stranded_count\":77}');
CREATE TABLE `kept_sample_servers` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_tick` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_servers_by_tick` (`by_tick`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_servers` VALUES ('sample',249173639967238,'6a1d7440:sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"host\":\"sample\",\"first_tick\":1780315200.1234567,\"last_tick\":1780315200.1234567,\"skew\":1780315200.1234567,\"version\":\"sample\",\"schedules\":{\"a\":{\"path\":\"sample\",\"digest\":\"sample\",\"last_tick\":1780315200.1234567,\"heard_at\":1780315200.1234567,\"load_error\":\"sample\",\"source_errors\":{\"a\":\"sample\"},\"unread_sources\":[\"sample\",\"sample\"]}},\"boots\":{\"a\":\"sample\"},\"ticks\":77,\"rules\":{\"a\":true},\"sends_alerts\":true,\"uid\":77,\"behind_alerted_at\":1780315200.1234567,\"refusal\":\"sample\",\"stopped\":true,\"silence_announced\":true}');
CREATE TABLE `kept_sample_tasks` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_name` varbinary(120) DEFAULT NULL,
  `by_source` varbinary(120) DEFAULT NULL,
  `by_revision` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_tasks_by_source` (`by_source`),
  KEY `kept_sample_tasks_by_revision` (`by_revision`),
  KEY `kept_sample_tasks_by_name` (`by_name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_tasks` VALUES ('sample',249173639967238,'f10b76c3:sample','1d1d495880b0:sample','000000004d:sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"key\":\"sample\",\"name\":\"sample\",\"kind\":\"exec\",\"timing\":{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true,\"union\":[{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true},{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true}]},\"summary\":\"sample\",\"description\":\"sample\",\"place\":\"sample\",\"jitter_seconds\":77,\"replay\":{\"max_attempts\":77,\"max_occurrences\":77,\"latest_only\":true,\"in_order\":true,\"within_seconds\":1780315200.1234567},\"retry\":{\"attempts\":77,\"wait\":1780315200.1234567,\"factor\":1780315200.1234567,\"max_wait\":1780315200.1234567},\"needs\":[\"sample\",\"sample\"],\"uses\":[{\"name\":\"sample\",\"limit\":77},{\"name\":\"sample\",\"limit\":77}],\"done_by\":{\"seconds\":77,\"is_time_of_day\":true},\"alert_after\":77,\"has_own_alerts\":true,\"tags\":[\"sample\",\"sample\"],\"params\":[{\"name\":\"sample\",\"type\":\"bool\",\"default\":\"sample\",\"choices\":[\"sample\",77,1780315200.1234567,true]},{\"name\":\"sample\",\"type\":\"bool\",\"default\":\"sample\",\"choices\":[\"sample\",77,1780315200.1234567,true]}],\"named\":true,\"renamed_from\":[\"sample\",\"sample\"],\"first_name\":\"sample\",\"merged\":[[\"sample\",\"sample\"],[\"sample\",\"sample\"]],\"merged_into\":\"sample\",\"dynamic_source\":\"sample\",\"order\":77,\"lock_minutes\":1780315200.1234567,\"background\":true,\"reuse_worker\":true,\"timeout_seconds\":1780315200.1234567,\"warn_after_minutes\":1780315200.1234567,\"even_when_paused\":true,\"even_in_maintenance\":true,\"own_host\":\"sample\",\"per_host\":true,\"hosts\":[\"sample\",\"sample\"],\"dormant\":\"sample\",\"error\":\"sample\",\"at_boot\":true,\"stores_output\":false,\"conditional\":true,\"has_before\":true,\"has_after\":true,\"since\":1780315200.1234567,\"schedules\":[\"sample\",\"sample\"],\"revision\":77,\"retired_at\":1780315200.1234567,\"pruned_through\":77}');
CREATE TABLE `kept_sample_timelines` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_due` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_sample_timelines_by_due` (`by_due`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_sample_timelines` VALUES ('sample',249173639967238,'1d1d495880b0:0000004d:sample','{\"id\":\"sample\",\"stamp\":249173639967238,\"periods\":[{\"since\":77,\"timing\":{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true,\"union\":[{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true},{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true}]},\"reason\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77,\"earlier\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77}}},{\"since\":77,\"timing\":{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true,\"union\":[{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true},{\"expression\":\"sample\",\"zone\":\"sample\",\"repeat_seconds\":77,\"windows\":[[77,77,true],[77,77,true]],\"except_days\":[77,77],\"seconds\":\"sample\",\"years\":\"sample\",\"celery\":true,\"interval\":[77,\"day\"],\"business_day\":77,\"roll\":77,\"holidays\":[77,77],\"weekend\":[77,77],\"workdays\":[77,77],\"starts\":77,\"ends\":77,\"once\":77,\"by_hand\":true}]},\"reason\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77,\"earlier\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77}}}],\"recorded_until\":77,\"offset\":77,\"rows_until\":77,\"stretch\":\"sample\",\"deadlines_from\":77,\"away\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77,\"earlier\":{\"cause\":\"downtime\",\"by\":\"sample\",\"note\":\"sample\",\"task\":\"sample\",\"run_id\":\"sample\",\"host\":\"sample\",\"at\":77,\"seconds\":1780315200.1234567,\"count\":77}},\"retires_at\":77,\"host\":\"sample\",\"due\":77}');
CREATE TABLE `kept_schedules` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_schedules` VALUES ('738f573f8c59',21802928286014,'{\"id\":\"738f573f8c59\",\"stamp\":21802928286014,\"name\":\"schedule.py\",\"path\":\"schedule.py\",\"zone\":\"UTC\",\"last_tick\":1780315200.0,\"outage_after\":600.0,\"releases\":{\"68c6d3863e0c\":{\"first\":1780315200.0,\"last\":1780315200.0,\"host\":\"web-1\"}}}');
CREATE TABLE `kept_servers` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_tick` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_servers_by_tick` (`by_tick`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_servers` VALUES ('90a044daab30',21802928286014,'6a1d7440:90a044daab30','{\"id\":\"90a044daab30\",\"stamp\":21802928286014,\"host\":\"web-1\",\"first_tick\":1780304400.0,\"last_tick\":1780315200.0,\"version\":\"0.3.0\",\"schedules\":{\"schedule.py\":{\"path\":\"/srv/shop/schedule.py\",\"digest\":\"68c6d3863e0c\",\"last_tick\":1780315200.0,\"heard_at\":1780315200.0}},\"boots\":{\"schedule.py\":\"boot-1\"},\"ticks\":2,\"rules\":{\"auto_catch_up\":false,\"min_gap_minutes\":2,\"max_attempts\":3,\"retry_after_minutes\":5,\"max_occurrences\":50,\"outage_after_minutes\":10,\"prune_after_days\":90,\"keep_runs\":10000,\"lease_seconds\":180,\"shutdown_seconds\":5,\"max_running\":500,\"max_workers\":32},\"uid\":1000}');
CREATE TABLE `kept_tasks` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_name` varbinary(120) DEFAULT NULL,
  `by_source` varbinary(120) DEFAULT NULL,
  `by_revision` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_tasks_by_revision` (`by_revision`),
  KEY `kept_tasks_by_source` (`by_source`),
  KEY `kept_tasks_by_name` (`by_name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_tasks` VALUES ('2519405ba388',21802928286014,'c42f7784:2519405ba388','-:2519405ba388','0000000001:2519405ba388','{\"id\":\"2519405ba388\",\"stamp\":21802928286014,\"key\":\"report\",\"name\":\"report\",\"kind\":\"exec\",\"timing\":{\"expression\":\"0 12 * * *\"},\"summary\":\"true\",\"place\":\"world.py:38\",\"named\":true,\"order\":2,\"since\":1780304400.0,\"schedules\":[\"schedule.py\"],\"revision\":1}');
INSERT INTO `kept_tasks` VALUES ('756657a9fbeb',21802928286014,'428c1694:756657a9fbeb','-:756657a9fbeb','0000000001:756657a9fbeb','{\"id\":\"756657a9fbeb\",\"stamp\":21802928286014,\"key\":\"export\",\"name\":\"export\",\"kind\":\"exec\",\"timing\":{\"expression\":\"0 9 * * *\"},\"summary\":\"true\",\"place\":\"world.py:38\",\"replay\":{},\"named\":true,\"order\":3,\"since\":1780304400.0,\"schedules\":[\"schedule.py\"],\"revision\":1}');
INSERT INTO `kept_tasks` VALUES ('901f531ef9fd',21802928286014,'3ff0d1ac:901f531ef9fd','-:901f531ef9fd','0000000001:901f531ef9fd','{\"id\":\"901f531ef9fd\",\"stamp\":21802928286014,\"key\":\"backup\",\"name\":\"backup\",\"kind\":\"exec\",\"timing\":{\"expression\":\"0 12 * * *\"},\"summary\":\"true\",\"place\":\"world.py:38\",\"replay\":{},\"named\":true,\"order\":1,\"lock_minutes\":1440.0,\"since\":1780304400.0,\"schedules\":[\"schedule.py\"],\"revision\":1}');
INSERT INTO `kept_tasks` VALUES ('cacfdbb4fbf4',21802928286014,'ec224caa:cacfdbb4fbf4','-:cacfdbb4fbf4','0000000001:cacfdbb4fbf4','{\"id\":\"cacfdbb4fbf4\",\"stamp\":21802928286014,\"key\":\"billing\",\"name\":\"billing\",\"kind\":\"exec\",\"timing\":{\"expression\":\"0 * * * *\",\"zone\":\"Europe/Berlin\",\"windows\":[[21600,79200,true]]},\"summary\":\"true\",\"place\":\"world.py:38\",\"replay\":{},\"named\":true,\"since\":1780304400.0,\"schedules\":[\"schedule.py\"],\"revision\":1}');
CREATE TABLE `kept_timelines` (
  `id` varbinary(120) NOT NULL,
  `stamp_3` bigint(20) NOT NULL,
  `by_due` varbinary(120) DEFAULT NULL,
  `data` longtext NOT NULL,
  PRIMARY KEY (`id`),
  KEY `kept_timelines_by_due` (`by_due`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `kept_timelines` VALUES ('2519405ba388',21802928286014,'-:6a1ec5c0:2519405ba388','{\"id\":\"2519405ba388\",\"stamp\":21802928286014,\"periods\":[{\"since\":1780304400,\"timing\":{\"expression\":\"0 12 * * *\"}}],\"recorded_until\":1780315201,\"due\":1780401600}');
INSERT INTO `kept_timelines` VALUES ('756657a9fbeb',21802928286014,'-:6a1e9b90:756657a9fbeb','{\"id\":\"756657a9fbeb\",\"stamp\":21802928286014,\"periods\":[{\"since\":1780304400,\"timing\":{\"expression\":\"0 9 * * *\"}}],\"recorded_until\":1780304401,\"due\":1780390800}');
INSERT INTO `kept_timelines` VALUES ('901f531ef9fd',21802928286014,'-:6a1ec5c0:901f531ef9fd','{\"id\":\"901f531ef9fd\",\"stamp\":21802928286014,\"periods\":[{\"since\":1780304400,\"timing\":{\"expression\":\"0 12 * * *\"}}],\"recorded_until\":1780315201,\"due\":1780401600}');
INSERT INTO `kept_timelines` VALUES ('cacfdbb4fbf4',21802928286014,'-:6a1d8250:cacfdbb4fbf4','{\"id\":\"cacfdbb4fbf4\",\"stamp\":21802928286014,\"periods\":[{\"since\":1780304400,\"timing\":{\"expression\":\"0 * * * *\",\"zone\":\"Europe/Berlin\",\"windows\":[[21600,79200,true]]}}],\"recorded_until\":1780315201,\"offset\":7200,\"stretch\":\"cacfdbb4fbf4-6a1d5820-s0857\",\"due\":1780318800}');
/*!50001 DROP VIEW IF EXISTS `kept_runs`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_general_ci */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`app`@`%` SQL SECURITY INVOKER */
/*!50001 VIEW `kept_runs` AS select `kept_ledger`.`id` AS `id`,`kept_ledger`.`task` AS `task`,cast('1970-01-01' as datetime) + interval round(`kept_ledger`.`slot` * 1000000,0) microsecond AS `slot`,cast('1970-01-01' as datetime) + interval round(`kept_ledger`.`through` * 1000000,0) microsecond AS `through`,`kept_ledger`.`status` AS `status`,`kept_ledger`.`trigger` AS `source`,`kept_ledger`.`owed` AS `owed`,`kept_ledger`.`given_up` AS `given_up`,`kept_ledger`.`attempts` AS `attempts`,`kept_ledger`.`host` AS `host`,cast('1970-01-01' as datetime) + interval round(`kept_ledger`.`started_at` * 1000000,0) microsecond AS `started_at`,cast('1970-01-01' as datetime) + interval round(`kept_ledger`.`finished_at` * 1000000,0) microsecond AS `finished_at`,`kept_ledger`.`exit_code` AS `exit_code`,`kept_ledger`.`count` AS `slot_count`,`kept_ledger`.`finished_at` - `kept_ledger`.`started_at` AS `seconds`,nullif(`kept_ledger`.`error`,'') AS `error`,nullif(`kept_ledger`.`summary`,'') AS `summary`,`kept_ledger`.`cpu_seconds` AS `cpu_seconds`,`kept_ledger`.`peak_memory` AS `peak_memory`,`kept_ledger`.`cause` AS `cause`,`kept_ledger`.`reason` AS `reason`,`kept_ledger`.`params` AS `params`,`kept_ledger`.`task_id` AS `task_id` from `kept_ledger` */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;
/*!50001 DROP VIEW IF EXISTS `kept_sample_runs`*/;
/*!50001 SET @saved_cs_client          = @@character_set_client */;
/*!50001 SET @saved_cs_results         = @@character_set_results */;
/*!50001 SET @saved_col_connection     = @@collation_connection */;
/*!50001 SET character_set_client      = utf8mb4 */;
/*!50001 SET character_set_results     = utf8mb4 */;
/*!50001 SET collation_connection      = utf8mb4_general_ci */;
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`app`@`%` SQL SECURITY INVOKER */
/*!50001 VIEW `kept_sample_runs` AS select `kept_sample_ledger`.`id` AS `id`,`kept_sample_ledger`.`task` AS `task`,cast('1970-01-01' as datetime) + interval round(`kept_sample_ledger`.`slot` * 1000000,0) microsecond AS `slot`,cast('1970-01-01' as datetime) + interval round(`kept_sample_ledger`.`through` * 1000000,0) microsecond AS `through`,`kept_sample_ledger`.`status` AS `status`,`kept_sample_ledger`.`trigger` AS `source`,`kept_sample_ledger`.`owed` AS `owed`,`kept_sample_ledger`.`given_up` AS `given_up`,`kept_sample_ledger`.`attempts` AS `attempts`,`kept_sample_ledger`.`host` AS `host`,cast('1970-01-01' as datetime) + interval round(`kept_sample_ledger`.`started_at` * 1000000,0) microsecond AS `started_at`,cast('1970-01-01' as datetime) + interval round(`kept_sample_ledger`.`finished_at` * 1000000,0) microsecond AS `finished_at`,`kept_sample_ledger`.`exit_code` AS `exit_code`,`kept_sample_ledger`.`count` AS `slot_count`,`kept_sample_ledger`.`finished_at` - `kept_sample_ledger`.`started_at` AS `seconds`,nullif(`kept_sample_ledger`.`error`,'') AS `error`,nullif(`kept_sample_ledger`.`summary`,'') AS `summary`,`kept_sample_ledger`.`cpu_seconds` AS `cpu_seconds`,`kept_sample_ledger`.`peak_memory` AS `peak_memory`,`kept_sample_ledger`.`cause` AS `cause`,`kept_sample_ledger`.`reason` AS `reason`,`kept_sample_ledger`.`params` AS `params`,`kept_sample_ledger`.`task_id` AS `task_id` from `kept_sample_ledger` */;
/*!50001 SET character_set_client      = @saved_cs_client */;
/*!50001 SET character_set_results     = @saved_cs_results */;
/*!50001 SET collation_connection      = @saved_col_connection */;

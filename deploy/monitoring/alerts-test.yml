# Each alert is quiet at first, through what must not set it off, and then fires.
rule_files:
  - alerts.yml

tests:
  - name: KeelmqServerDown
    interval: 1m
    input_series:
      - series: up{instance="n1",job="keelmq"}
        values: 1x10 0x20
      - series: keelmq_server_info{instance="n1",job="keelmq"}
        values: 1x10 stale
      - series: up{instance="other",job="node"}
        values: 0x30
    alert_rule_test:
      - {alertname: KeelmqServerDown, eval_time: 12m}
      - alertname: KeelmqServerDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {instance: n1, job: keelmq, severity: warning}
            exp_annotations:
              summary: n1 does not answer.
              remedy: >-
                Start the server, or read its log for why it ended. If it is retired, take it out of the scrape targets.

  - name: KeelmqServerNotReady
    interval: 1m
    input_series:
      - series: keelmq_server_ready{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x10 1 0x30
    alert_rule_test:
      - {alertname: KeelmqServerNotReady, eval_time: 20m}
      - alertname: KeelmqServerNotReady
        eval_time: 28m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: b1 has not been ready for 15 minutes.
              remedy: >-
                Its /health/ready says why. A slave that refills needs only time, or a higher read.refill-rate on its
                master.

  - name: KeelmqZooKeeperDiskNearlyFull
    interval: 1m
    input_series:
      - series: keelmq_zookeeper_disk_free_bytes{instance="n1",job="keelmq"}
        values: 2000000000x10 400000000x10
    alert_rule_test:
      - {alertname: KeelmqZooKeeperDiskNearlyFull, eval_time: 12m}
      - alertname: KeelmqZooKeeperDiskNearlyFull
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: n1, job: keelmq, severity: warning}
            exp_annotations:
              summary: ZooKeeper n1 has under 512 MiB of free disk, and stops when it has none.
              remedy: Grow the disk, or move what else is on it. ZooKeeper deletes its own old files.

  - name: KeelmqNoZooKeeperLeader
    interval: 1m
    input_series:
      - series: keelmq_zookeeper_leader{instance="n1",job="keelmq"}
        values: 1x10 0x10
      - series: keelmq_zookeeper_leader{instance="n2",job="keelmq"}
        values: 0x20
    alert_rule_test:
      - {alertname: KeelmqNoZooKeeperLeader, eval_time: 10m}
      - alertname: KeelmqNoZooKeeperLeader
        eval_time: 13m
        exp_alerts:
          - exp_labels: {job: keelmq, severity: critical}
            exp_annotations:
              summary: ZooKeeper has no quorum, so no master can be elected.
              remedy: >-
                Start a majority of the ensemble, and check that the members reach each other one and three ports above
                their own.

  - name: KeelmqNoActiveNameserver
    interval: 1m
    input_series:
      - series: keelmq_nameserver_active{instance="n1",job="keelmq"}
        values: 1x10 stale
      - series: keelmq_nameserver_active{instance="n2",job="keelmq"}
        values: 0x10 1 1 1 stale
    alert_rule_test:
      - {alertname: KeelmqNoActiveNameserver, eval_time: 14m}
      - alertname: KeelmqNoActiveNameserver
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: keelmq, severity: critical}
            exp_annotations:
              summary: No nameserver is active, so there are no elections, rebalances or new clients.
              remedy: Start a nameserver. If one runs, restore its connection to ZooKeeper.

  - name: KeelmqShardWithoutMaster
    interval: 1m
    input_series:
      - series: keelmq_shard_has_master{instance="n1",job="keelmq",shard="s1"}
        values: 1x4 0 1x4 0x10
    alert_rule_test:
      - {alertname: KeelmqShardWithoutMaster, eval_time: 6m}
      - alertname: KeelmqShardWithoutMaster
        eval_time: 13m
        exp_alerts:
          - exp_labels: {job: keelmq, shard: s1, severity: critical}
            exp_annotations:
              summary: Shard s1 has no master, so its queues can be neither written nor read.
              remedy: >-
                Start the brokers that `keelmq cluster status` says it waits for. If one is lost for good, see "A shard
                without a master" in docs/operations.md.

  - name: KeelmqShardWithoutSecondCopy
    interval: 1m
    input_series:
      - series: keelmq_shard_in_sync_replicas{instance="n1",job="keelmq",shard="s1"}
        values: 2x10 1x20
      - series: keelmq_shard_replicas{instance="n1",job="keelmq",shard="s1"}
        values: 2x30
      - series: keelmq_shard_in_sync_replicas{instance="n1",job="keelmq",shard="lone"}
        values: 1x30
      - series: keelmq_shard_replicas{instance="n1",job="keelmq",shard="lone"}
        values: 1x30
    alert_rule_test:
      - {alertname: KeelmqShardWithoutSecondCopy, eval_time: 14m}
      - alertname: KeelmqShardWithoutSecondCopy
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: keelmq, shard: s1, severity: warning}
            exp_annotations:
              summary: Shard s1 has no slave in sync, so it cannot fail over.
              remedy: >-
                Start the slave that `keelmq cluster status` shows offline. If it runs, its /health/ready and its log
                say why it is behind.

  - name: KeelmqFrequentElections
    interval: 1m
    input_series:
      - series: keelmq_shard_epoch{instance="n1",job="keelmq",shard="s1"}
        values: 1x20 2 3x20 4 5 6 7x5
    alert_rule_test:
      - {alertname: KeelmqFrequentElections, eval_time: 25m}
      - alertname: KeelmqFrequentElections
        eval_time: 47m
        exp_alerts:
          - exp_labels: {job: keelmq, shard: s1, severity: warning}
            exp_annotations:
              summary: Shard s1 has changed its master more than three times in 15 minutes.
              remedy: >-
                The nameserver's log names each election. Look for a stalling disk, long collection pauses, or a bad
                network to the nameserver.

  - name: KeelmqReplicationLagging
    interval: 1m
    input_series:
      - series: keelmq_replication_lag_bytes{instance="b1",job="keelmq",shard="s1",broker="a",slave="b"}
        values: 9000000000-100000000x20 7000000000+100000000x40
    alert_rule_test:
      - {alertname: KeelmqReplicationLagging, eval_time: 20m}
      - alertname: KeelmqReplicationLagging
        eval_time: 45m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, slave: b, severity: warning}
            exp_annotations:
              summary: Slave b of shard s1 is far behind and not catching up.
              remedy: Check the slave's disk and its network to the master, or raise read.refill-rate on the master.

  - name: KeelmqLogDamaged
    interval: 1m
    input_series:
      - series: keelmq_log_damaged{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x5 1x5
    alert_rule_test:
      - {alertname: KeelmqLogDamaged, eval_time: 5m}
      - alertname: KeelmqLogDamaged
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: critical}
            exp_annotations:
              summary: Broker a has found a bad checksum in its log.
              remedy: >-
                It mends itself from another replica, and its log says which one it waits for. Start that one, or forget it.

  - name: KeelmqLogMended
    interval: 1m
    input_series:
      - series: keelmq_log_mended_bytes_total{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x5 900x5
    alert_rule_test:
      - {alertname: KeelmqLogMended, eval_time: 5m}
      - alertname: KeelmqLogMended
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Broker a has mended damage in its log.
              remedy: Nothing was lost, but its disk changes data. Replace the disk.

  - name: KeelmqLogLost
    interval: 1m
    input_series:
      - series: keelmq_log_lost_bytes_total{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x5 900x5
    alert_rule_test:
      - {alertname: KeelmqLogLost, eval_time: 5m}
      - alertname: KeelmqLogLost
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: critical}
            exp_annotations:
              summary: Broker a has given up entries that were damaged on every replica.
              remedy: Readers are told of a gap. The broker's log names the file that keeps the damaged bytes.

  - name: KeelmqDiskFull
    interval: 1m
    input_series:
      - series: keelmq_disk_full{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x5 1x5
    alert_rule_test:
      - {alertname: KeelmqDiskFull, eval_time: 5m}
      - alertname: KeelmqDiskFull
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: critical}
            exp_annotations:
              summary: Broker a has no room for new messages.
              remedy: >-
                Grow the disk, shorten a retention, or mend the group that holds messages; see "A full disk" in
                docs/operations.md.

  - name: KeelmqDiskNearlyFull
    interval: 1m
    input_series:
      - series: keelmq_disk_headroom_bytes{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 2000000000x10 500000000x10
      - series: keelmq_log_end_bytes{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 50000000000x21
      - series: keelmq_log_start_bytes{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 48000000000x21
      - series: keelmq_archive_local_bytes{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 8000000000x21
    alert_rule_test:
      - {alertname: KeelmqDiskNearlyFull, eval_time: 10m}
      - alertname: KeelmqDiskNearlyFull
        eval_time: 18m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Broker a will refuse sends if its data grows by another tenth.
              remedy: Grow the disk, or set store.retention-size below what it holds.

  - name: KeelmqSlowFlushes
    interval: 1m
    input_series:
      - series: keelmq_log_flush_duration_seconds_bucket{instance="b1",job="keelmq",shard="s1",broker="a",le="1.0"}
        values: 0+60x20 1200x60
      - series: keelmq_log_flush_duration_seconds_bucket{instance="b1",job="keelmq",shard="s1",broker="a",le="2.5"}
        values: 0+60x80
      - series: keelmq_log_flush_duration_seconds_bucket{instance="b1",job="keelmq",shard="s1",broker="a",le="+Inf"}
        values: 0+60x80
    alert_rule_test:
      - {alertname: KeelmqSlowFlushes, eval_time: 20m}
      - alertname: KeelmqSlowFlushes
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: The fsyncs of broker a take more than a second.
              remedy: >-
                Find what else uses its disk, or give it a faster one. `keelmq cluster handover` moves the master
                meanwhile.

  - name: KeelmqSlowSends
    interval: 1m
    input_series:
      - series: keelmq_send_duration_seconds_bucket{instance="b1",job="keelmq",shard="s1",broker="a",durability="safe",le="1.0"}
        values: 0+60x20 1200x60
      - series: keelmq_send_duration_seconds_bucket{instance="b1",job="keelmq",shard="s1",broker="a",durability="safe",le="2.5"}
        values: 0+60x80
      - series: keelmq_send_duration_seconds_bucket{instance="b1",job="keelmq",shard="s1",broker="a",durability="safe",le="+Inf"}
        values: 0+60x80
    alert_rule_test:
      - {alertname: KeelmqSlowSends, eval_time: 20m}
      - alertname: KeelmqSlowSends
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, durability: safe, severity: warning}
            exp_annotations:
              summary: Broker a takes more than a second to acknowledge safe sends.
              remedy: >-
                Look at the fsync time of the shard's brokers and at their replication lag. If both are low the master
                is overloaded: add a shard.

  - name: KeelmqRefusing
    interval: 1m
    input_series:
      - series: keelmq_refusals_total{instance="b1",job="keelmq",shard="s1",broker="a",cause="disk_stalled"}
        values: 0x10 1+5x20
      - series: keelmq_refusals_total{instance="b1",job="keelmq",shard="s1",broker="a",cause="not_master"}
        values: 0+9x30
    alert_rule_test:
      - {alertname: KeelmqRefusing, eval_time: 12m}
      - alertname: KeelmqRefusing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, cause: disk_stalled, severity: critical}
            exp_annotations:
              summary: b1 keeps refusing requests as disk_stalled.
              remedy: >-
                For too_few_in_sync start a slave or lower min-in-sync, for disk_stalled check the disk, and for
                internal read the server's log.

  - name: KeelmqColdReadsOnMaster
    interval: 1m
    input_series:
      - series: keelmq_read_fallback_bytes_total{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0+1000000x20 1000000000+1000000000x30
    alert_rule_test:
      - {alertname: KeelmqColdReadsOnMaster, eval_time: 20m}
      - alertname: KeelmqColdReadsOnMaster
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Master a serves lagging consumers from its own disk, under its rate limit.
              remedy: Start or add a slave that the consumers can reach, and check that they do not ask for MASTER_ONLY.

  - name: KeelmqGroupLagging
    interval: 1m
    input_series:
      - series: keelmq_group_lag_seconds{instance="b1",job="keelmq",shard="s1",broker="a",group="billing"}
        values: 0+60x40
      - series: keelmq_group_members{instance="b1",job="keelmq",shard="s1",broker="a",group="billing"}
        values: 2x40
      - series: keelmq_group_lag_seconds{instance="b1",job="keelmq",shard="s1",broker="a",group="idle"}
        values: 0+60x40
      - series: keelmq_group_members{instance="b1",job="keelmq",shard="s1",broker="a",group="idle"}
        values: 0x40
    alert_rule_test:
      - {alertname: KeelmqGroupLagging, eval_time: 20m}
      - alertname: KeelmqGroupLagging
        eval_time: 28m
        exp_alerts:
          - exp_labels: {job: keelmq, group: billing, severity: warning}
            exp_annotations:
              summary: Group billing is more than 15 minutes behind.
              remedy: >-
                `keelmq group describe` shows its stuck queues. If there are none, add members or raise their
                parallelism.

  - name: KeelmqGroupStuck
    interval: 1m
    input_series:
      - series: keelmq_group_stuck_queues{instance="n1",job="keelmq",group="billing"}
        values: 0x4 3x10
      - series: keelmq_group_stuck_queues{instance="n1",job="keelmq",group="recovered"}
        values: 0x6 1 0x7
    alert_rule_test:
      - {alertname: KeelmqGroupStuck, eval_time: 6m}
      - alertname: KeelmqGroupStuck
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: keelmq, group: billing, severity: warning}
            exp_annotations:
              summary: Group billing has queues whose handler hangs or keeps failing.
              remedy: >-
                `keelmq group describe` shows the error. Remove its cause, or give the message up with
                `keelmq group skip`.

  - name: KeelmqGroupWithoutMembers
    interval: 1m
    input_series:
      - series: keelmq_group_lag_messages{instance="b1",job="keelmq",shard="s1",broker="a",group="billing"}
        values: 5x90
      - series: keelmq_group_members{instance="b1",job="keelmq",shard="s1",broker="a",group="billing"}
        values: 1x10 0x80
      - series: keelmq_group_lag_messages{instance="b1",job="keelmq",shard="s1",broker="a",group="done"}
        values: 0x90
      - series: keelmq_group_members{instance="b1",job="keelmq",shard="s1",broker="a",group="done"}
        values: 0x90
    alert_rule_test:
      - {alertname: KeelmqGroupWithoutMembers, eval_time: 65m}
      - alertname: KeelmqGroupWithoutMembers
        eval_time: 75m
        exp_alerts:
          - exp_labels: {job: keelmq, group: billing, severity: warning}
            exp_annotations:
              summary: Messages wait for group billing, which has had no member for an hour.
              remedy: Start its consumers, or remove it with `keelmq group delete`. It holds messages for 30 days.

  - name: KeelmqGroupHoldsMessages
    interval: 1m
    input_series:
      - series: keelmq_group_held_messages{instance="b1",job="keelmq",shard="s1",broker="a",group="billing"}
        values: 0x10 500x30
      - series: keelmq_group_held_messages{instance="b1",job="keelmq",shard="s1",broker="a",group="brief"}
        values: 0x15 9x5 0x20
    alert_rule_test:
      - {alertname: KeelmqGroupHoldsMessages, eval_time: 20m}
      - alertname: KeelmqGroupHoldsMessages
        eval_time: 28m
        exp_alerts:
          - exp_labels: {job: keelmq, group: billing, severity: warning}
            exp_annotations:
              summary: Group billing keeps messages on the disk past their retention.
              remedy: >-
                Let it catch up, or reset or delete it. `keelmq topic set --drop-unread` lets a topic expire unread.

  - name: KeelmqGroupMissedMessages
    interval: 1m
    input_series:
      - series: keelmq_group_missed_messages{instance="b1",job="keelmq",shard="s1",broker="a",group="billing"}
        values: 7x10 stale
      - series: keelmq_group_missed_messages{instance="b2",job="keelmq",shard="s1",broker="b",group="billing"}
        values: _x11 7x9 12x10
    alert_rule_test:
      - {alertname: KeelmqGroupMissedMessages, eval_time: 18m}
      - alertname: KeelmqGroupMissedMessages
        eval_time: 23m
        exp_alerts:
          - exp_labels: {job: keelmq, shard: s1, group: billing, severity: critical}
            exp_annotations:
              summary: Messages on shard s1 have expired before group billing had read them.
              remedy: >-
                Let it catch up, or raise what took them, which is the topic's --max-size, its age under --drop-unread,
                or the shard's limits. A group also stops holding messages after 30 days without a member.

  - name: KeelmqGroupHasDeadLetters
    interval: 1m
    input_series:
      - series: keelmq_group_dead_letters{instance="b1",job="keelmq",shard="s1",broker="a",group="billing"}
        values: 0x10 2x30
      - series: keelmq_group_dead_letters{instance="b1",job="keelmq",shard="s1",broker="a",group="redriven"}
        values: 0x15 1x5 0x20
    alert_rule_test:
      - {alertname: KeelmqGroupHasDeadLetters, eval_time: 20m}
      - alertname: KeelmqGroupHasDeadLetters
        eval_time: 28m
        exp_alerts:
          - exp_labels: {job: keelmq, group: billing, severity: warning}
            exp_annotations:
              summary: Group billing has dead letters.
              remedy: >-
                `keelmq dlq list` shows their errors. They stay until you redrive or discard them.

  - name: KeelmqRetentionRefusesSends
    interval: 1m
    input_series:
      - series: keelmq_retention_full{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x5 1x10
      - series: keelmq_retention_refused_topics{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x15
      - series: keelmq_retention_full{instance="b2",job="keelmq",shard="s1",broker="b"}
        values: 0x15
      - series: keelmq_retention_refused_topics{instance="b2",job="keelmq",shard="s1",broker="b"}
        values: 0x5 2x10
    alert_rule_test:
      - {alertname: KeelmqRetentionRefusesSends, eval_time: 5m}
      - alertname: KeelmqRetentionRefusesSends
        eval_time: 8m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: critical}
            exp_annotations:
              summary: Master a refuses sends, because it may not delete enough to make room.
              remedy: >-
                Mend the group that holds messages, shorten a topic's retention, or raise store.retention-size; see "A
                full disk" in docs/operations.md.
          - exp_labels: {instance: b2, job: keelmq, shard: s1, broker: b, severity: critical}
            exp_annotations:
              summary: Master b refuses sends, because it may not delete enough to make room.
              remedy: >-
                Mend the group that holds messages, shorten a topic's retention, or raise store.retention-size; see "A
                full disk" in docs/operations.md.

  - name: KeelmqRetentionFailing
    interval: 1m
    input_series:
      - series: keelmq_retention_failing{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0 1x5 0x4 1x30
    alert_rule_test:
      - {alertname: KeelmqRetentionFailing, eval_time: 20m}
      - alertname: KeelmqRetentionFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Nothing expires on shard s1, so its disks fill.
              remedy: >-
                The master's log says why. It needs an active nameserver of this release, and after a restart of
                ZooKeeper every shard's brokers.

  - name: KeelmqArchiveFailing
    interval: 1m
    input_series:
      - series: keelmq_archive_failing{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0 1x5 0x4 1x30
    alert_rule_test:
      - {alertname: KeelmqArchiveFailing, eval_time: 20m}
      - alertname: KeelmqArchiveFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Master a cannot archive, compact or use the bucket, so its disk fills.
              remedy: Its log says why. Check the bucket and its credentials, and the free disk of every replica.

  - name: KeelmqArchiveDamaged
    interval: 1m
    input_series:
      - series: keelmq_archive_damaged{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0 1 0x3 1x10
    alert_rule_test:
      - {alertname: KeelmqArchiveDamaged, eval_time: 7m}
      - alertname: KeelmqArchiveDamaged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: critical}
            exp_annotations:
              summary: Broker a has damage in an archive file or an object that it has not mended.
              remedy: >-
                Start the shard's other replicas. If its log names an object, see "The archive" in docs/healing.md.

  - name: KeelmqArchiveMended
    interval: 1m
    input_series:
      - series: keelmq_archive_mended_bytes_total{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x5 4096x5
    alert_rule_test:
      - {alertname: KeelmqArchiveMended, eval_time: 5m}
      - alertname: KeelmqArchiveMended
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Broker a has mended damage in its archive.
              remedy: Nothing was lost, but its disk changes data. Replace the disk.

  - name: KeelmqArchiveFilesMissing
    interval: 1m
    input_series:
      - series: keelmq_archive_missing_files{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0 1x5 0x4 1x50
    alert_rule_test:
      - {alertname: KeelmqArchiveFilesMissing, eval_time: 35m}
      - alertname: KeelmqArchiveFilesMissing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Broker a has lacked archive files for half an hour.
              remedy: >-
                A slave that refills needs only time. If no replica has a file, its log names it; put it back, or give
                it up with `keelmq shard purge --accept-loss`.

  - name: KeelmqBucketHasUnknownObjects
    interval: 1m
    input_series:
      - series: keelmq_bucket_unknown_objects{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x10 3x30
    alert_rule_test:
      - {alertname: KeelmqBucketHasUnknownObjects, eval_time: 20m}
      - alertname: KeelmqBucketHasUnknownObjects
        eval_time: 28m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: The bucket has objects of shard s1 that its log does not name.
              remedy: >-
                If a copy of this cluster uses the bucket, give it one of its own. Otherwise remove them; see "Deletion"
                in docs/retention.md.

  - name: KeelmqBucketDeletionsWithheld
    interval: 1m
    input_series:
      - series: keelmq_bucket_withheld{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x10 1x30
    alert_rule_test:
      - {alertname: KeelmqBucketDeletionsWithheld, eval_time: 20m}
      - alertname: KeelmqBucketDeletionsWithheld
        eval_time: 28m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Shard s1 deletes nothing from the bucket, since a copy of it may need the objects.
              remedy: If no copy of this cluster uses the bucket, run `keelmq shard purge --own-bucket`.

  - name: KeelmqPreparedUnresolved
    interval: 1m
    input_series:
      - series: keelmq_schedule_prepared_age_seconds{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0+60x30
    alert_rule_test:
      - {alertname: KeelmqPreparedUnresolved, eval_time: 14m}
      - alertname: KeelmqPreparedUnresolved
        eval_time: 17m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: A prepared message on shard s1 has waited over 15 minutes for a decision.
              remedy: Start a resolver, or see `keelmq schedule list T --prepared` and commit it or roll it back.

  - name: KeelmqScheduledMessagesLate
    interval: 1m
    input_series:
      - series: keelmq_schedule_overdue_seconds{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0+60x30
    alert_rule_test:
      - {alertname: KeelmqScheduledMessagesLate, eval_time: 2m}
      - alertname: KeelmqScheduledMessagesLate
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Scheduled messages on shard s1 are over a minute late.
              remedy: See the master's log and its disk. If many fell due together, wait or raise schedule.max-rate.

  - name: KeelmqClocksDisagree
    interval: 1m
    input_series:
      - series: keelmq_schedule_clock_skew_seconds{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x10 3600x10
    alert_rule_test:
      - {alertname: KeelmqClocksDisagree, eval_time: 10m}
      - alertname: KeelmqClocksDisagree
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: warning}
            exp_annotations:
              summary: Broker a does not trust its wall clock, so scheduled messages may be late.
              remedy: Set the clocks of the shard's machines right, and keep them so with NTP.

  - name: KeelmqTransactionInDoubt
    interval: 1m
    input_series:
      - series: keelmq_transactions_in_doubt{instance="b1",job="keelmq",shard="s1",broker="a"}
        values: 0x5 1x5
    alert_rule_test:
      - {alertname: KeelmqTransactionInDoubt, eval_time: 5m}
      - alertname: KeelmqTransactionInDoubt
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: b1, job: keelmq, shard: s1, broker: a, severity: critical}
            exp_annotations:
              summary: Consumers on shard s1 wait for a transaction whose outcome is lost.
              remedy: See `keelmq transaction list`, and abort or commit it.

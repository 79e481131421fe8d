# Check with: promtool test rules alerts-test.yml
groups:
  - name: keelmq
    rules:
      # Whatever has shown keelmq_server_info is ours, so the job may have any name.
      - alert: KeelmqServerDown
        expr: up == 0 and on (job, instance) last_over_time(keelmq_server_info[1d])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} does not answer.
          remedy: >-
            Start the server, or read its log for why it ended. If it is retired, take it out of the scrape targets.

      - alert: KeelmqServerNotReady
        expr: keelmq_server_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} has not been ready for 15 minutes.
          remedy: >-
            Its /health/ready says why. A slave that refills needs only time, or a higher read.refill-rate on its
            master.

      - alert: KeelmqZooKeeperDiskNearlyFull
        expr: keelmq_zookeeper_disk_free_bytes < 512 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: ZooKeeper {{ $labels.instance }} has under 512 MiB of free disk, and stops when it has none.
          remedy: Grow the disk, or move what else is on it. ZooKeeper deletes its own old files.

      - alert: KeelmqNoZooKeeperLeader
        expr: max by (job) (keelmq_zookeeper_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: ZooKeeper has no quorum, so no master can be elected.
          remedy: >-
            Start a majority of the ensemble, and check that the members reach each other one and three ports above
            their own.

      # It also fires when every nameserver is gone.
      - alert: KeelmqNoActiveNameserver
        expr: >-
          max by (job) (last_over_time(keelmq_nameserver_active[1d])) >= 0
          unless on (job) keelmq_nameserver_active == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No nameserver is active, so there are no elections, rebalances or new clients.
          remedy: Start a nameserver. If one runs, restore its connection to ZooKeeper.

      - alert: KeelmqShardWithoutMaster
        expr: max by (job, shard) (keelmq_shard_has_master) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Shard {{ $labels.shard }} has no master, so its queues can be neither written nor read.
          remedy: >-
            Start the brokers that `keelmq cluster status` says it waits for. If one is lost for good, see "A shard
            without a master" in docs/operations.md.

      - alert: KeelmqShardWithoutSecondCopy
        expr: >-
          max by (job, shard) (keelmq_shard_in_sync_replicas) < 2
          and max by (job, shard) (keelmq_shard_replicas) >= 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} has no slave in sync, so it cannot fail over.
          remedy: >-
            Start the slave that `keelmq cluster status` shows offline. If it runs, its /health/ready and its log say
            why it is behind.

      # A rolling restart makes one or two elections.
      - alert: KeelmqFrequentElections
        expr: max by (job, shard) (keelmq_shard_epoch) - max by (job, shard) (keelmq_shard_epoch offset 15m) > 3
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} has changed its master more than three times in 15 minutes.
          remedy: >-
            The nameserver's log names each election. Look for a stalling disk, long collection pauses, or a bad network
            to the nameserver.

      - alert: KeelmqReplicationLagging
        expr: keelmq_replication_lag_bytes > 256 * 1024 * 1024 and deriv(keelmq_replication_lag_bytes[10m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Slave {{ $labels.slave }} of shard {{ $labels.shard }} is far behind and not catching up.
          remedy: Check the slave's disk and its network to the master, or raise read.refill-rate on the master.

      - alert: KeelmqLogDamaged
        expr: keelmq_log_damaged == 1
        labels: {severity: critical}
        annotations:
          summary: Broker {{ $labels.broker }} has found a bad checksum in its log.
          remedy: >-
            It mends itself from another replica, and its log says which one it waits for. Start that one, or forget it.

      - alert: KeelmqLogMended
        expr: increase(keelmq_log_mended_bytes_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Broker {{ $labels.broker }} has mended damage in its log.
          remedy: Nothing was lost, but its disk changes data. Replace the disk.

      - alert: KeelmqLogLost
        expr: increase(keelmq_log_lost_bytes_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: Broker {{ $labels.broker }} has given up entries that were damaged on every replica.
          remedy: Readers are told of a gap. The broker's log names the file that keeps the damaged bytes.

      - alert: KeelmqDiskFull
        expr: keelmq_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: Broker {{ $labels.broker }} has no room for new messages.
          remedy: >-
            Grow the disk, shorten a retention, or mend the group that holds messages; see "A full disk" in
            docs/operations.md.

      - alert: KeelmqDiskNearlyFull
        expr: >-
          keelmq_disk_headroom_bytes > 0
          and keelmq_disk_headroom_bytes < 0.1 * (keelmq_log_end_bytes - keelmq_log_start_bytes
          + keelmq_archive_local_bytes)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Broker {{ $labels.broker }} will refuse sends if its data grows by another tenth.
          remedy: Grow the disk, or set store.retention-size below what it holds.

      - alert: KeelmqSlowFlushes
        expr: histogram_quantile(0.99, rate(keelmq_log_flush_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The fsyncs of broker {{ $labels.broker }} take more than a second.
          remedy: >-
            Find what else uses its disk, or give it a faster one. `keelmq cluster handover` moves the master meanwhile.

      - alert: KeelmqSlowSends
        expr: histogram_quantile(0.99, rate(keelmq_send_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Broker {{ $labels.broker }} takes more than a second to acknowledge {{ $labels.durability }} sends.
          remedy: >-
            Look at the fsync time of the shard's brokers and at their replication lag. If both are low the master is
            overloaded: add a shard.

      # The other causes come from a failover or from a client's own mistake.
      - alert: KeelmqRefusing
        expr: rate(keelmq_refusals_total{cause=~"internal|disk_stalled|too_few_in_sync"}[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} keeps refusing requests as {{ $labels.cause }}.
          remedy: >-
            For too_few_in_sync start a slave or lower min-in-sync, for disk_stalled check the disk, and for internal
            read the server's log.

      - alert: KeelmqColdReadsOnMaster
        expr: rate(keelmq_read_fallback_bytes_total[5m]) > 1024 * 1024
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Master {{ $labels.broker }} serves lagging consumers from its own disk, under its rate limit.
          remedy: Start or add a slave that the consumers can reach, and check that they do not ask for MASTER_ONLY.

      - alert: KeelmqGroupLagging
        expr: max by (job, group) (keelmq_group_lag_seconds) > 900 and max by (job, group) (keelmq_group_members) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} is more than 15 minutes behind.
          remedy: >-
            `keelmq group describe` shows its stuck queues. If there are none, add members or raise their parallelism.

      - alert: KeelmqGroupStuck
        expr: max by (job, group) (keelmq_group_stuck_queues) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} has queues whose handler hangs or keeps failing.
          remedy: >-
            `keelmq group describe` shows the error. Remove its cause, or give the message up with `keelmq group skip`.

      - alert: KeelmqGroupWithoutMembers
        expr: sum by (job, group) (keelmq_group_lag_messages) > 0 and max by (job, group) (keelmq_group_members) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Messages wait for group {{ $labels.group }}, which has had no member for an hour.
          remedy: Start its consumers, or remove it with `keelmq group delete`. It holds messages for 30 days.

      - alert: KeelmqGroupHoldsMessages
        expr: sum by (job, group) (keelmq_group_held_messages) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} keeps messages on the disk past their retention.
          remedy: Let it catch up, or reset or delete it. `keelmq topic set --drop-unread` lets a topic expire unread.

      # The gauge is a total that passes from master to master, so only a rise counts.
      - alert: KeelmqGroupMissedMessages
        expr: >-
          max by (job, shard, group) (keelmq_group_missed_messages)
          > min by (job, shard, group) (min_over_time(keelmq_group_missed_messages[1h]))
        labels: {severity: critical}
        annotations:
          summary: Messages on shard {{ $labels.shard }} have expired before group {{ $labels.group }} had read them.
          remedy: >-
            Let it catch up, or raise what took them, which is the topic's --max-size, its age under --drop-unread, or
            the shard's limits. A group also stops holding messages after 30 days without a member.

      - alert: KeelmqGroupHasDeadLetters
        expr: sum by (job, group) (keelmq_group_dead_letters) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} has dead letters.
          remedy: >-
            `keelmq dlq list` shows their errors. They stay until you redrive or discard them.

      - alert: KeelmqRetentionRefusesSends
        expr: keelmq_retention_full == 1 or keelmq_retention_refused_topics > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Master {{ $labels.broker }} refuses sends, because it may not delete enough to make room.
          remedy: >-
            Mend the group that holds messages, shorten a topic's retention, or raise store.retention-size; see "A full
            disk" in docs/operations.md.

      - alert: KeelmqRetentionFailing
        expr: keelmq_retention_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nothing expires on shard {{ $labels.shard }}, so its disks fill.
          remedy: >-
            The master's log says why. It needs an active nameserver of this release, and after a restart of ZooKeeper
            every shard's brokers.

      - alert: KeelmqArchiveFailing
        expr: keelmq_archive_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Master {{ $labels.broker }} cannot archive, compact or use the bucket, so its disk fills.
          remedy: Its log says why. Check the bucket and its credentials, and the free disk of every replica.

      - alert: KeelmqArchiveDamaged
        expr: keelmq_archive_damaged == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Broker {{ $labels.broker }} has damage in an archive file or an object that it has not mended.
          remedy: Start the shard's other replicas. If its log names an object, see "The archive" in docs/healing.md.

      - alert: KeelmqArchiveMended
        expr: increase(keelmq_archive_mended_bytes_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Broker {{ $labels.broker }} has mended damage in its archive.
          remedy: Nothing was lost, but its disk changes data. Replace the disk.

      # A slave lacks each new file for a moment.
      - alert: KeelmqArchiveFilesMissing
        expr: keelmq_archive_missing_files > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Broker {{ $labels.broker }} has lacked archive files for half an hour.
          remedy: >-
            A slave that refills needs only time. If no replica has a file, its log names it; put it back, or give it up
            with `keelmq shard purge --accept-loss`.

      - alert: KeelmqBucketHasUnknownObjects
        expr: keelmq_bucket_unknown_objects > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The bucket has objects of shard {{ $labels.shard }} that its log does not name.
          remedy: >-
            If a copy of this cluster uses the bucket, give it one of its own. Otherwise remove them; see "Deletion" in
            docs/retention.md.

      - alert: KeelmqBucketDeletionsWithheld
        expr: keelmq_bucket_withheld == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Shard {{ $labels.shard }} deletes nothing from the bucket, since a copy of it may need the objects.
          remedy: If no copy of this cluster uses the bucket, run `keelmq shard purge --own-bucket`.

      - alert: KeelmqPreparedUnresolved
        expr: keelmq_schedule_prepared_age_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: A prepared message on shard {{ $labels.shard }} has waited over 15 minutes for a decision.
          remedy: Start a resolver, or see `keelmq schedule list T --prepared` and commit it or roll it back.

      - alert: KeelmqScheduledMessagesLate
        expr: keelmq_schedule_overdue_seconds > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Scheduled messages on shard {{ $labels.shard }} are over a minute late.
          remedy: See the master's log and its disk. If many fell due together, wait or raise schedule.max-rate.

      - alert: KeelmqClocksDisagree
        expr: keelmq_schedule_clock_skew_seconds > 2
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Broker {{ $labels.broker }} does not trust its wall clock, so scheduled messages may be late.
          remedy: Set the clocks of the shard's machines right, and keep them so with NTP.

      - alert: KeelmqTransactionInDoubt
        expr: keelmq_transactions_in_doubt > 0
        labels: {severity: critical}
        annotations:
          summary: Consumers on shard {{ $labels.shard }} wait for a transaction whose outcome is lost.
          remedy: See `keelmq transaction list`, and abort or commit it.

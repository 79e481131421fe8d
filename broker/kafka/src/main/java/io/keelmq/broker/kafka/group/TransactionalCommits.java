package io.keelmq.broker.kafka.group;

import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;

/** TxnOffsetCommit has the fields of OffsetCommit in classes of its own. This converts between the two. */
final class TransactionalCommits {
    private TransactionalCommits() {}

    static OffsetCommitRequestData plain(TxnOffsetCommitRequestData request) {
        return new OffsetCommitRequestData()
                .setGroupId(request.groupId())
                .setMemberId(request.memberId())
                .setGroupInstanceId(request.groupInstanceId())
                .setGenerationIdOrMemberEpoch(request.generationIdOrMemberEpoch())
                .setTopics(request.topics().stream()
                        .map(topic -> new OffsetCommitRequestData.OffsetCommitRequestTopic()
                                .setName(topic.name())
                                .setPartitions(topic.partitions().stream()
                                        .map(each -> new OffsetCommitRequestData.OffsetCommitRequestPartition()
                                                .setPartitionIndex(each.partitionIndex())
                                                .setCommittedOffset(each.committedOffset())
                                                .setCommittedLeaderEpoch(each.committedLeaderEpoch())
                                                .setCommittedMetadata(each.committedMetadata()))
                                        .toList()))
                        .toList());
    }

    static TxnOffsetCommitResponseData answer(OffsetCommitResponseData response) {
        return new TxnOffsetCommitResponseData()
                .setTopics(response.topics().stream()
                        .map(topic -> new TxnOffsetCommitResponseData.TxnOffsetCommitResponseTopic()
                                .setName(topic.name())
                                .setPartitions(topic.partitions().stream()
                                        .map(each -> new TxnOffsetCommitResponseData.TxnOffsetCommitResponsePartition()
                                                .setPartitionIndex(each.partitionIndex())
                                                .setErrorCode(each.errorCode()))
                                        .toList()))
                        .toList());
    }
}

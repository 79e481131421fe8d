package io.keelmq.client;

/** What became of a request to change a scheduled or prepared message. */
public enum ScheduleOutcome {
    /** It is as was asked, by this request or an earlier one. */
    DONE,
    /** Too late: the message is in its queue. */
    ALREADY_DELIVERED,
    /** Too late: the message was cancelled or rolled back. */
    ALREADY_CANCELLED,
    /** No message of this id is pending, or remembered. Nothing has changed. */
    UNKNOWN
}

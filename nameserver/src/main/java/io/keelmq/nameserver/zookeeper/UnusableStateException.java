package io.keelmq.nameserver.zookeeper;

/** ZooKeeper holds something that this nameserver cannot work with, and trying again will not help. */
public final class UnusableStateException extends RuntimeException {
    UnusableStateException(String message) {
        super(message);
    }
}

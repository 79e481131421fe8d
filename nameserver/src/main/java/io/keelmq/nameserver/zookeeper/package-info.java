/**
 * All use of ZooKeeper: the embedded server, the race to be active, and fenced reads and writes. Once started, the
 * client side belongs to the state thread.
 */
@NullMarked
package io.keelmq.nameserver.zookeeper;

import org.jspecify.annotations.NullMarked;

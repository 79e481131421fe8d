/**
 * The commands for topics, shards, groups and dead letters. Each asks the SDK's Admin, on the main thread, and
 * prints the answer.
 */
@NullMarked
package io.keelmq.cli.admin;

import org.jspecify.annotations.NullMarked;

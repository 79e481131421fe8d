# shellcheck shell=bash
# How bin/keelmq keeps a checkout built. The distribution leaves this file out.

stamp=$target/libraries.txt # the build writes this last
lock=$root/target/build.lock

# Folders count too, since deleting a source changes only its folder.
is_built() {
    [[ -f $stamp && -f $target/keelmq.jar ]] || return 1
    [[ -z $(cd "$root" && find pom.xml proto client ha-replication nameserver broker deploy/pom.xml deploy/console deploy/cli \
        \( -name target -o -path '*/src/test' \) -prune -o \
        \( -name pom.xml -o -path '*/src/main/*' \) -newer "$stamp" -print -quit) ]]
}

# The lock is a symlink to its holder's process id, which is made in one step on every system.
take_build_lock() {
    local holder told=''
    until ln -s $$ "$lock" 2>/dev/null; do
        holder=$(readlink "$lock") || continue
        if kill -0 "$holder" 2>/dev/null; then
            [[ -n $told ]] || echo "keelmq: waiting for the build in process $holder" >&2
            told=yes
            sleep 1
        else
            rm -f "$lock"
        fi
    done
    trap 'rm -f "$lock"' EXIT
}

build() {
    local jdk maven=mvn
    jdk=$(find_java javac)
    command -v mvn >/dev/null || maven=./mvnw
    mkdir -p "$root/target" 2>/dev/null && [[ -w $root/target ]] || fail "cannot build, because $root is not writable."
    take_build_lock
    if ! is_built; then
        echo "keelmq: building (the first time also downloads the dependencies)" >&2
        # Unlinked rather than overwritten, so that servers running from these jars keep their copies.
        rm -rf "$stamp" "$target/keelmq.jar" "$target/lib" "$target"/keelmq-*.aot
        (cd "$root" && JAVA_HOME=$jdk MAVEN_OPTS="${access[*]} -XX:TieredStopAtLevel=1 -Djansi.noreset=true ${MAVEN_OPTS:-}" \
            "$maven" -B -q -Dstyle.color=never -Dmaven.test.skip -pl deploy/cli -am package) >&2 </dev/null ||
            fail "the build failed; Maven's output is above."
    fi
    rm -f "$lock"
    trap - EXIT
}

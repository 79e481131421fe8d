# shellcheck shell=bash
# What the scripts beside this one share.

# Netty and the store call native code; without these the JVM warns of it.
access=(--enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow)

fail() {
    echo "keelmq: $*" >&2
    exit 1
}

# Prints the first home of a Java 25 or newer that has the given tool.
find_java() {
    local home on_path=''
    command -v java >/dev/null && on_path=$(dirname "$(readlink -f "$(command -v java)")")/..
    for home in "${JAVA_HOME:-}" "$on_path" /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* \
        /Library/Java/JavaVirtualMachines/*/Contents/Home /opt/homebrew/opt/openjdk*/libexec/openjdk.jdk/Contents/Home \
        ~/.sdkman/candidates/java/* ~/.jdks/* ~/.asdf/installs/java/* ~/.local/share/mise/installs/java/*; do
        if [[ -x $home/bin/$1 && -r $home/release && $(<"$home/release") =~ JAVA_VERSION=\"([0-9]+) ]] &&
            ((BASH_REMATCH[1] >= 25)); then
            echo "$home"
            return
        fi
    done
    fail "found no JDK 25 or newer. Install one (https://adoptium.net, or: sdk install java 25-tem) and point JAVA_HOME at it."
}

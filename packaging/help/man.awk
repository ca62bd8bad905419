# Turns the --help of `command` into a section of the man page.

function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\\\-", text)
    gsub(/'/, "\\\\(aq", text)
    return "\\&" text
}

function bold(text) {
    return "\\fB" escaped(text) "\\fR"
}

BEGIN { print ".SS \"unstack " (command == "" ? "[decode]" : command) "\"" }

{
    depth = match($0, /^ +/) ? RLENGTH : 0
    text = substr($0, depth + 1)
}

text == "" {
    state = ""
    next
}

NR == 1 || state == "usage" && depth {
    sub(/^(Usage|or): /, "", text)
    print (NR == 1 ? ".PP" : ".br") "\n" bold(text)
    state = "usage"
    next
}

!depth {
    if (state != "prose")
        print ".PP"
    else if (/--help$/)
        print ".br"
    print escaped(text)
    state = /^Examples?:/ ? "examples" : "prose"
    next
}

state == "examples" {
    print ".RS\n" bold(text) "\n.RE"
    next
}

depth >= 10 {
    if (text ~ /^[A-Z]+ is /)
        print ".br"
    print escaped(text)
    next
}

{
    state = "entries"
    print ".TP"
    if (match(text, /  +/))
        print bold(substr(text, 1, RSTART - 1)) "\n" escaped(substr(text, RSTART + RLENGTH))
    else
        print bold(text)
}

# Turns the --help of `command` into the completions' rows: COMMAND;WORD;ARGUMENT;DESCRIPTION.
# A WORD is an option or a subcommand.

function add(word, argument, description) {
    if (!(word in arguments))
        order[count++] = word
    if (arguments[word] == "")
        arguments[word] = argument
    if (descriptions[word] == "")
        descriptions[word] = description
}

# In "-e, --exe FILE" both names take the argument; in "info [--json] [--depth N]" only the last does.
function add_options(text, description,    words, i, argument) {
    gsub(/[][(),]/, " ", text)
    for (i = split(text, words, " "); i > 0; i--) {
        if (words[i] ~ /^--?[A-Za-z][A-Za-z0-9-]*(=[a-z]+)?$/) {
            add(words[i], argument, description)
            if (text !~ /^-/)
                argument = ""
        } else
            argument = words[i] ~ /^[A-Z]|^[a-z]+\|[a-z]/ ? words[i] : ""
    }
}

function add_subcommands(text, description,    names, total, i) {
    sub(/ .*/, "", text)
    total = split(text, names, "|")
    for (i = 1; i <= total; i++)
        if (names[i] ~ /^[a-z][a-z-]*$/)
            add(names[i], "", description)
}

/^Examples?:/ { exit }

# A usage line.
command != "" && match($0, "^(Usage:| +or:)? +unstack " command " ") {
    usage = substr($0, RLENGTH + 1)
    add_subcommands(usage, "")
    # Short options may be bundled there.
    gsub(/(^|[[( ])-[A-Za-z]+/, " short", usage)
    add_options(" " usage, "")
    lists_subcommands = lists_subcommands || /SUBCOMMAND/
    next
}

/^[A-Z].*:$/ { lists_subcommands = 0 }

# An entry: a term, two spaces or more, and what it means. Deeper lines continue a description.
match($0, /^ +/) && RLENGTH < 10 {
    depth = RLENGTH
    term = substr($0, depth + 1)
    description = ""
    if (match(term, /  +/)) {
        description = substr(term, RSTART + RLENGTH)
        term = substr(term, 1, RSTART - 1)
        sub(/[;.] .*|[;,]$/, "", description)
    }
    name = term
    sub(/ .*/, "", name)
    if (depth == 2 && (lists_subcommands || name in arguments))
        add_subcommands(term, description)
    add_options(term, term ~ /^-/ ? description : "")
}

END {
    for (i = 0; i < count; i++)
        print command ";" order[i] ";" arguments[order[i]] ";" descriptions[order[i]]
}

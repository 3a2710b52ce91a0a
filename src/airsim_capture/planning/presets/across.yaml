# Street views of the very people that a grid orbit shows, for `reid robustness --gallery-data`.
# `street` itself swaps some of them for look-alikes, who are other people.
extends: street
people: null

# An interpreter that keeps what it allocates. Run: perl hashes.pl KEYS
use strict;
use warnings;

for my $round (1 .. 3) {
    my %table;
    $table{"key $_"} = [$_, "value $round $_"] for 1 .. $ARGV[0];
    die "keys are missing" if keys %table != $ARGV[0];
}

#!/bin/sh
# Fails if the candidate harms a group, and leaves the verdict for the pull request either way.
recaudit check --configfile config.yaml release.yaml
status=$?
cat results/release.md >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
exit $status

#!/bin/sh
# Fails if the candidate harms a group, and leaves the verdict for the pull request either way.
recaudit check --configfile config.yaml release.yaml
status=$?
case $status in
  0 | 1 | 3) cat results/release.md ;;
  *) echo "### The release check did not finish" ;;
esac >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
exit $status

# shellcheck shell=bash
# Judging logs and reporting. Each job NAME leaves NAME.log and a one-line NAME.result under $logs.
: "${logs:?}"

job_names=()

# begin_job NAME: a job that never records a result counts as failed.
begin_job() {
  job_names+=("$1")
  mkdir -p "$(dirname "$logs/$1")"
  : >"$logs/$1.log"
  result_line "$1" FAILED 0 "did not finish" >"$logs/$1.result"
}

result_line() { printf '%-44s %-6s %5ss  %s\n' "$@"; }

# record NAME ok|FAILED SECONDS DETAIL
record() {
  local log=$logs/$1.log excerpt=
  result_line "$@" >"$logs/$1.result"
  if [[ $2 != ok ]]; then
    excerpt=$(sed -E '/^test .* \.\.\. (ok|ignored)/d; /^\s*$/d' "$log" | tail -n 60 | cut -c -400)
    excerpt="---- $1 (whole log: $log)"$'\n'$excerpt$'\n'
  fi
  # One write, so that parallel jobs do not interleave.
  printf '%s%s\n' "$excerpt" "$(<"$logs/$1.result")"
}

# judge_run LOG STATUS [ISAS]: print what ran, or print why that is no pass and fail.
# With `none` for ISAS, the binary checks no kernels.
judge_run() {
  local log=$1 status=$2 isas=${3:-} isa kernels tests
  kernels=$(grep -aoE 'kernels run: [0-9]+.*' "$log" | tail -n 1) || true
  tests=$(sed -nE 's/^test result: ok\. ([0-9]+ passed);.* ([0-9]+ ignored).*/\1, \2/p' "$log" | tail -n 1)
  if ((status > 128)) && kill -l "$status" &>/dev/null; then
    echo "killed by SIG$(kill -l "$status")"
  elif ((status != 0)); then
    echo "exit status $status"
  elif [[ -z $tests ]]; then
    echo "no 'test result: ok' line"
  elif [[ $isas == none ]]; then
    echo "$tests"
    return 0
  elif [[ -z $kernels ]]; then
    echo "no 'kernels run' line"
  elif [[ $kernels != "kernels run: "[1-9]* ]]; then
    echo "no kernel ran"
  else
    for isa in ${isas//,/ }; do
      if [[ $kernels != *[\(\ ]"$isa="[1-9]* ]]; then
        echo "no $isa kernel ran; $kernels"
        return 1
      fi
    done
    echo "$tests; $kernels"
    return 0
  fi
  return 1
}

# print_table: fails if any job did.
print_table() {
  local name verdict failed=0
  printf '\n%-44s %-6s %6s\n' job result time
  for name in "${job_names[@]}"; do
    cat "$logs/$name.result"
    read -r _ verdict _ <"$logs/$name.result"
    [[ $verdict == ok ]] || failed=$((failed + 1))
  done
  printf '\n%d of %d passed in %ds; logs are in %s\n' $((${#job_names[@]} - failed)) ${#job_names[@]} $SECONDS "$logs"
  ((failed == 0))
}

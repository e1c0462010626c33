# Copy this to .github/workflows/deploy.yml. It expects the environments preview, staging and production in epinio.yml.
#
# The secret KUBECONFIG holds a kubeconfig. Give the repository one that reaches only staging and the previews, and
# GitHub's environment "production" one that reaches staging and production.
# The variable PLUGIN_URL is where you serve the plugin's archive for linux/amd64, which "make dist" builds.
name: Deploy
on:
  pull_request:
    types: [opened, reopened, synchronize, closed]
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
concurrency: deploy-${{ github.event_name }}-${{ github.event.number || github.ref }}
defaults:
  run:
    shell: bash

jobs:
  deploy:
    # A pull request from a fork gets no secrets, and its code should not get your cluster.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    environment: ${{ github.event_name == 'workflow_dispatch' && 'production' || '' }}
    env:
      PREVIEW: pr-${{ github.event.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          # A closed pull request may have no merge commit.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}

      - name: Install the plugin and log in
        env:
          PLUGIN_URL: ${{ vars.PLUGIN_URL }}
          CONFIG: ${{ secrets.KUBECONFIG }}
        run: |
          curl -fsSL "$PLUGIN_URL" | tar -xz -C "$RUNNER_TEMP" kubectl-epinio
          echo "$RUNNER_TEMP" >>"$GITHUB_PATH"
          install -m 600 /dev/stdin "$RUNNER_TEMP/kubeconfig" <<<"$CONFIG"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"

      - name: Push a preview
        if: github.event_name == 'pull_request' && github.event.action != 'closed'
        run: |
          kubectl epinio push --preview "$PREVIEW"
          kubectl epinio preview show "$PREVIEW" -o 'jsonpath={.parts[*].urls[*]}' >>"$GITHUB_STEP_SUMMARY"

      - name: Delete the preview
        if: github.event.action == 'closed'
        run: |
          kubectl epinio preview delete "$PREVIEW" --yes --ignore-not-found

      - name: Push to staging
        if: github.event_name == 'push'
        run: |
          kubectl epinio push --environment staging

      - name: Promote staging's images to production
        if: github.event_name == 'workflow_dispatch'
        run: |
          kubectl epinio app promote --environment staging --to-environment production --yes

// What part a file plays in a repository, going by its path.

const anyOf =
  (...patterns: RegExp[]) =>
  (path: string) =>
    patterns.some((pattern) => pattern.test(path));

export const isTest = anyOf(
  /(^|\/)(tests?|specs?|e2e|testdata|fixtures|goldens?|__(tests|snapshots|mocks|fixtures)__)\//i,
  /(^|[/._-])(tests?|test(util|helper)s?|specs?|expected|golden)([._-][^/]*)?\.\w+$/i,
  /(Tests?|Spec)\.\w+$|\.(snap|bats|feature|golden|expected)$/,
);

/** `OpenApiSpec.js` and `ab-test.js` may be tests, and so are guarded, but they may as well be source. */
export const isSurelyTest = anyOf(
  /(^|\/)(tests?|e2e|testdata|fixtures|goldens?|__(tests|snapshots|mocks|fixtures)__)\/|^specs?\//i,
  /(^|\/)(test_[^/]*\.py|tests?\.\w+)$|\.(test|spec)\.\w+$|_(test\.\w+|spec\.rb)$|\.(snap|bats|feature|golden|expected)$/,
);

/** It says how tests are run. */
export const isRunner = anyOf(
  /(^|\/)((gnu)?makefile|\.?justfile|taskfile\.ya?ml|rakefile|[^/]*\.mk|gradlew|mvnw|\.gitattributes|\.env(\.[^/]*)?)$/i,
  /(^|\/)(\.(npm|yarn|mocha|babel|swc|nyc|c8|tap|eslint|prettier|coverage|pylint)rc|\.(eslint|prettier)ignore)[^/]*$/,
  /(^|\/)(jest|vitest|vite|ava|babel|eslint|karma|playwright|cypress|node)([.-]\w+)?[.-](conf(ig)?|setup|workspace)\.[^/]*$/,
  /(^|\/)((ts|js)config[^/]*\.json|biome\.jsonc?|deno\.jsonc?|bunfig\.toml|\.pnpmfile\.cjs|pnpm-workspace\.yaml)$/,
  /(^|\/)((conftest|noxfile|sitecustomize|usercustomize)\.py|\.?(pytest|tox|mypy)\.(ini|toml)|setup\.cfg|[^/]*\.pth)$/,
  /(^|\/)(\.?ruff\.toml|\.flake8|\.rspec|phpunit\.xml[^/]*|\.golangci\.\w+|go\.work|\.?clippy\.toml|setupTests\.\w+)$/,
  /(^|\/)(node_modules\/\.bin\/[^/]+|\.cargo\/config(\.toml)?|\.config\/nextest\.toml)$/,
  /(^|\/)(pom\.xml|\.mvn\/.+|[^/]*\.(gradle(\.kts)?|[cf]sproj|sln|runsettings)|gradle\.properties|CMakeLists\.txt|mix\.exs)$/,
);

/** A runner loads it before the tests, which may lean on it. */
export const isTestSetup = anyOf(/(^|\/)(conftest\.py|setupTests\.\w+|(jest|vitest)[.-]setup\.\w+)$/);

export const isLockfile = anyOf(
  /(^|\/)([^/]*\.lockb?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$/,
);

/** It lists dependencies. */
export const isManifest = anyOf(
  /(^|\/)(package\.json|pyproject\.toml|(requirements|constraints)[^/]*\.txt|requirements\/[^/]+\.txt|Cargo\.toml|go\.mod|pom\.xml|Gemfile|composer\.json)$/,
);

export const isCode = anyOf(
  /\.([cm]?[jt]sx?|pyi?|rb|go|rs|java|kts?|scala|cs|php|pl|lua|swift|exs?|zig|c|cc|cpp|cxx|h|hh|hpp|sh|bash|html|vue|svelte|sql)$/,
);

const isNamedAsDocs = anyOf(
  /\.(md|markdown|rst|adoc|txt|[1-9])$|(^|\/)(docs?|documentation|\.changeset|\.github)\//i,
  /(^|\/)(readme|licen[cs]e|copying|notice|authors|change(log|s)|history|news|codeowners|\.(gitignore|editorconfig|mailmap))(-\w+)?$/i,
);

/** For people to read, or for tools that no program depends on. */
export const isDocs = (path: string) => isNamedAsDocs(path) && !isCode(path) && !isManifest(path) && !isRunner(path);

/** It tells CI or Smithers what to run, with the repository's secrets or on the user's machine. */
export const isAutomation = anyOf(
  /(^|\/)\.smithers(\/|$)/i,
  /^\.((github|gitea|forgejo)\/(workflows|actions)|gitlab\/ci|circleci|buildkite|woodpecker|ci|teamcity|semaphore|tekton)(\/|$)/i,
  /(^|\/)([^/]*\.gitlab-ci\.ya?ml|Jenkinsfile[^/]*)$/i,
  /^\.?(travis|drone|woodpecker|cirrus|appveyor|azure-pipelines[^/]*|bitbucket-pipelines|cloudbuild|buildspec)\.ya?ml$/i,
  // A link in the place of one of these would stand for all that is below it.
  /^\.(github|gitea|forgejo|gitlab)$/i,
);

// Drives Metro for test_react_native.py.
//
//   node metro.js bundle PROJECT...           writes PROJECT/out/{plain,minified}.bundle, each with its map
//   node metro.js compose MAP MAP             prints their composition, as React Native's Gradle plug-in makes it
//   node metro.js symbolicate MAP FIRST       answers a JSON list of [line, column], whose columns count from FIRST
const fs = require('node:fs');
const path = require('node:path');

async function bundleOne(project) {
  const { getDefaultConfig, mergeConfig } = require('metro-config');
  const packages = path.join(__dirname, 'node_modules');
  const config = mergeConfig(await getDefaultConfig(project), {
    projectRoot: project,
    watchFolders: [project, path.join(packages, '@babel/runtime'), path.join(packages, 'metro-runtime')],
    cacheStores: [],
    fileMapCacheDirectory: project,
    maxWorkers: 1,
    reporter: { update() {} },
    resolver: { nodeModulesPaths: [packages], useWatchman: false },
    transformer: { babelTransformerPath: require.resolve('@react-native/metro-babel-transformer') },
  });
  fs.mkdirSync(path.join(project, 'out'));
  for (const minify of [false, true]) {
    const options = { entry: 'index.js', platform: 'android', dev: false, minify, sourceMap: true };
    const { code, map } = await require('metro').runBuild(config, options);
    const out = path.join(project, 'out', minify ? 'minified.bundle' : 'plain.bundle');
    fs.writeFileSync(out, code);
    fs.writeFileSync(`${out}.map`, map);
  }
}

const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

const commands = {
  async bundle(...projects) {
    for (const project of projects) await bundleOne(project);
  },

  compose(...maps) {
    console.log(JSON.stringify(require('metro-source-map').composeSourceMaps(maps.map(readJson))));
  },

  // metro-symbolicate's command prints no column, so its library is asked.
  symbolicate(map, first) {
    const { SourceMapConsumer } = require('source-map');
    const { createContext } = require('metro-symbolicate/src/Symbolication');
    const options = { inputColumnStart: Number(first), outputColumnStart: 1 };
    const context = createContext(SourceMapConsumer, readJson(map), options);
    console.log(JSON.stringify(readJson(0).map(([line, column]) => context.getOriginalPositionFor(line, column))));
  },
};

const [command, ...words] = process.argv.slice(2);
commands[command](...words);

// An ordinary TF.js program, which knows nothing of Tensorite: node program.js nsfwjs|face-api IMAGE.json [BACKEND]
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const tf = require('@tensorflow/tfjs');

const programs = {
  async nsfwjs(image) {
    const classes = await (await require('nsfwjs').load('MobileNetV2')).classify(image);
    return { labels: classes.map((found) => found.className), numbers: classes.map((found) => found.probability) };
  },

  async 'face-api'(image) {
    // The default entry needs tfjs-node.
    const faceapi = require(tf.getBackend() === 'cpu' ? '@vladmandic/face-api/dist/face-api.node-wasm.js' : '@vladmandic/face-api');
    const models = path.join(path.dirname(require.resolve('@vladmandic/face-api/package.json')), 'model');
    for (const net of ['tinyFaceDetector', 'faceLandmark68Net', 'faceRecognitionNet', 'faceExpressionNet', 'ageGenderNet']) {
      await faceapi.nets[net].loadFromDisk(models);
    }
    const faces = await faceapi.detectAllFaces(image, new faceapi.TinyFaceDetectorOptions({ inputSize: 224 }))
      .withFaceLandmarks().withFaceExpressions().withAgeAndGender().withFaceDescriptors();
    return {
      labels: faces.flatMap((face) => [face.gender, face.expressions.asSortedArray()[0].expression]),
      numbers: faces.flatMap(({ detection: { score, box }, landmarks, age, expressions, descriptor }) => [
        score, box.x, box.y, box.width, box.height, age,
        ...landmarks.positions.flatMap(({ x, y }) => [x, y]), ...Object.values(expressions), ...descriptor,
      ]),
    };
  },
};

async function main([name, file, backend]) {
  await (backend ? tf.setBackend(backend) : tf.ready());
  const result = await programs[name](tf.tensor3d(JSON.parse(fs.readFileSync(file)), undefined, 'int32'));
  console.log(JSON.stringify({ backend: tf.backend().binding?.TF_Version.split(' ')[0] ?? tf.getBackend(), ...result }));
}
main(process.argv.slice(2));

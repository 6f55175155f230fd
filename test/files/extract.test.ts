import { expect, test } from 'vitest';
import { failedWith } from '../http/helpers.js';
import { docxOf, onFiles, pdfOf } from './helpers.js';

const extract = (files, settings = {}, step = {}) =>
  onFiles({ extract: { file: '${doc.file}', ...settings }, ...step }, files);
const scan = pdfOf(Buffer.from('0 0 99 99 re f'));

test('text comes by page, with its place in the whole', async () => {
  const cell = (text) => `<w:tc><w:p><w:r><w:t>${text}</w:t></w:r></w:p></w:tc>`;
  const found = await extract({
    'a.pdf': pdfOf(['The café', 'is open.'], [], 'Page three'),
    'a.docx': docxOf(
      `<w:p><w:r><w:t>One</w:t><w:br/><w:t>two</w:t><w:br w:type="page"/></w:r></w:p><w:tbl><w:tr>${cell('a')}${cell('b')}</w:tr></w:tbl>`,
    ),
    'a.html': Buffer.from(
      '<head><meta charset="windows-1252"><title>Tab</title><style>p{}</style></head><h1>Caf\xe9</h1><p>A <a href="/x">link</a> &amp; \x80<script>no()</script><table><tr><td>a<td>b<tr><td>c</table>',
      'latin1',
    ),
    'a.txt': '\ufeffOne\r\ntwo\fThree\r\n',
    'wide.txt': Buffer.from('\ufeffé', 'utf16le'),
  });
  const pagesOf = (name) => found[name].pages.map(({ text }) => text);
  expect(Object.keys(found).map(pagesOf)).toEqual([
    ['One\ntwo', 'a\tb'],
    ['Café\n\nA link & €\n\na\tb\nc'],
    ['The café\nis open.', '', 'Page three'],
    ['One\ntwo', 'Three'],
    ['é'],
  ]);
  for (const { text, pages } of Object.values(found)) {
    for (const [index, page] of pages.entries())
      expect([page.number, page.text]).toEqual([index + 1, text.slice(page.start, page.end)]);
  }
});

test('no element of a page joins two words', async () => {
  const page =
    '<figure><figcaption>a</figcaption></figure><address>b</address><details><summary>c</summary>d</details><select><option>e<option>f</select><button>g</button><button>h</button>';
  const { text } = (await extract({ 'a.html': page }))['a.html'];
  expect(text.split(/\s+/).join()).toBe('a,b,c,d,e,f,g,h');
});

test('a DOCX with only a picture is a scan, and an empty one is not', async () => {
  const namespaces =
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"';
  const picture = docxOf(`<w:p><w:r><w:pict ${namespaces}><v:imagedata r:id="scan"/></w:pict></w:r></w:p>`, {
    'word/_rels/document.xml.rels':
      '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="scan" Type="image" Target="scan.png"/></Relationships>',
  });
  const files = { 'scan.docx': picture, 'empty.docx': docxOf('<w:p/>') };
  expect(await extract(files)).toMatchObject({ 'scan.docx': failedWith('extract.noText'), 'empty.docx': { text: '' } });
  expect(await extract(files, { allowEmpty: true })).toMatchObject({ 'scan.docx': { text: '' } });
});

test('a file that cannot be read fails alone, and says why', async () => {
  const good = pdfOf('Fine', 'Also fine');
  const garbled = Buffer.from(good);
  garbled.fill(0xff, garbled.indexOf('stream\n') + 9, garbled.indexOf('\nendstream'));
  const damaged = failedWith('extract.damaged', { message: expect.stringContaining('file is damaged') });
  const files = {
    ...{ 'cut.pdf': good.subarray(0, 200), 'garbled.pdf': garbled, 'page.pdf': '<html>Not found</html>' },
    ...{ 'cut.docx': docxOf('').subarray(0, 300), 'scan.pdf': scan, 'good.pdf': good, 'empty.txt': '' },
    ...{ 'latin.txt': Buffer.from('caf\xe9 noir', 'latin1'), 'a.gif': 'GIF89a\x01\0\x01\0\0\0\0' },
  };
  expect(await extract(files)).toMatchObject({
    ...{ 'cut.pdf': damaged, 'garbled.pdf': damaged, 'page.pdf': damaged, 'cut.docx': damaged },
    'scan.pdf': failedWith('extract.noText', { message: expect.stringContaining('scan') }),
    'good.pdf': { text: 'Fine\n\nAlso fine' },
    'empty.txt': { text: '' },
    'latin.txt': failedWith('extract.encoding'),
    'a.gif': failedWith('extract.unsupported'),
  });
  expect(await extract(files, { allowEmpty: true, encoding: 'windows-1252', lenient: true })).toMatchObject({
    'scan.pdf': { text: '', pages: [{ number: 1, text: '' }] },
    'latin.txt': { text: 'café noir' },
    'garbled.pdf': { text: '\n\nAlso fine' },
  });
});

test('memory, time and size are bounded', async () => {
  const files = { 'bomb.pdf': pdfOf(Buffer.alloc(300e6, ' ')), 'good.pdf': pdfOf('Fine') };
  expect(await extract(files, { maxMemory: '250MB' })).toMatchObject({
    'bomb.pdf': failedWith('limit.memory'),
    'good.pdf': { text: 'Fine' },
  });
  expect((await extract(files, {}, { timeout: '50ms' }))['bomb.pdf']).toMatchObject(failedWith('timeout'));
  expect(await extract(files, { maxSize: '10KB' })).toMatchObject({
    'bomb.pdf': failedWith('limit.fileSize'),
    'good.pdf': { text: 'Fine' },
  });
});

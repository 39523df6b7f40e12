const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// By ending, since other extensions give these files languages of their own.
const SOURCES = "**/*.{cl,ocl,opencl,clh,cu,cuh,hip,h,hh,hpp,hxx,inc,inl,c,cc,cpp,cxx,py,pyw,s,S,asm,clrx,gcn,isa,sass,cuasm,il}";
const SHARED = "**/{lanelint.toml,pyproject.toml,lanelint-baseline.json}";

let client;

exports.activate = async (context) => {
  const command = vscode.workspace.getConfiguration("lanelint").get("path");
  const watcher = vscode.workspace.createFileSystemWatcher(SHARED);
  context.subscriptions.push(watcher);
  client = new LanguageClient(
    "lanelint",
    "lanelint",
    { command, args: ["server"] },
    {
      documentSelector: [
        { scheme: "file", pattern: SOURCES },
        ...["opencl", "cuda-cpp", "hip"].map((language) => ({ scheme: "untitled", language })),
      ],
      synchronize: { fileEvents: watcher },
    },
  );
  await client.start();
};

exports.deactivate = () => client?.stop();

"""Ways to write a secret, and text that only looks like one. All of it is model-labelled.

Every value is made up when it is asked for, so that no scanner finds a token in this file.
"""

import re
from random import Random
from string import ascii_letters, ascii_uppercase, digits

_ALPHABETS = {
    "any": ascii_letters + digits,
    "hex": "abcdef" + digits,
    "upper": ascii_uppercase + digits,
    "base": ascii_letters + digits + "+/",
}
_FIELD = re.compile(r"«([^«»]*)»")
KEY_LINE = "-----{} RSA PRIVATE" + " KEY-----"
PEM = "\n".join([KEY_LINE.format("BEGIN"), *["«base64»"] * 4, "«base18»==", KEY_LINE.format("END")])


def filled(form, seed=0):
    """The form's text, and the secrets in it.

    «» is a password, «hex32» is so many characters of an alphabet, and «=word» is that very word.
    """
    random, secrets = Random(f"{seed}{form}"), []

    def made_up(field):
        if field[1].startswith("="):
            value = field[1][1:]
        elif field[1]:
            alphabet, length = re.fullmatch(r"([a-z]+)(\d+)", field[1]).groups()
            value = "".join(random.choices(_ALPHABETS[alphabet], k=int(length)))
        else:
            word = "".join(random.choices("bcdfghklmnprstvz", k=6))
            value = (
                f"{word.title()}{random.randrange(1000, 9999)}{random.choice(['q', '!x', '_z'])}"
            )
        secrets.append(value)
        return value

    return _FIELD.sub(made_up, form), secrets


CELLS = [
    'DB_PASS = "«»"',
    'api_key: str = "«»"',
    'dsn = "host=db password=«» dbname=sales"',
    'odbc = "DRIVER={SQL Server};UID=sa;PWD=«»;Encrypt=yes"',
    'blob = "AccountName=lake;AccountKey=«base86»==;EndpointSuffix=core.windows.net"',
    'headers = {"Authorization": "Bearer «any32»"}',
    'get("https://example.org", auth=("a", "«»"))',
    'connect("db", "a", "«»")',
    'os.getenv("DB_PASSWORD", "«»")',
    'cache = "redis://:«»@db"',
    'address = "https://example.org/v1?apikey=«any24»&city=Oslo"',
]
FORMS = [
    *CELLS,
    # Python
    "password = '«»'",
    'password = "«=postgres»"',
    'PASSWORD = r"«»"',
    'self.client_secret = "«any40»"',
    'psycopg2.connect(host="db", user="a", password="«»")',
    'os.environ["OPENAI_API_KEY"] = "«any40»"',
    'os.environ.setdefault("PGPASSWORD", "«»")',
    'pw = os.environ.get("PW") or "«»"',
    'config = {"user": "a", "passwd": "«»"}',
    'spark.read.option("password", "«»").load()',
    'spark.conf.set("fs.azure.account.key", "«base86»==")',
    'HTTPBasicAuth("ana", "«»")',
    'smtp.login("ana@example.org", "«»")',
    'cx_Oracle.connect("scott", "«»", "db:1521/orcl")',
    'parser.add_argument("--password", default="«»")',
    'token = "«hex40»"',
    'AZURE_KEY = "«hex32»"',
    'SECRET_KEY = "django-insecure-«any20»#(«any12»"',
    'password: SecretStr = SecretStr("«»")',
    'passphrase = "«=correct horse battery staple»"',
    'if password == "«»":',
    'password = """«»"""',
    'user, password = "ana", "«»"',
    'HOST, PASSWORD, PORT = os.getenv("HOST"), "«=quokkas»", 5432',
    'connect(\n    driver, password = "«»", port = 1\n)',
    'password = \\\n    "«»"',
    'client.connect("host", 22, "ana", "«»")',
    'driver(uri, auth=(os.environ["USER"], "«»"))',
    'keyring.set_password("db", "ana", "«»")',
    'creds = ("ana", "«»")',
    'wandb.login(key="«hex40»")',
    'AzureKeyCredential("«hex32»")',
    'spark.conf.set("fs.azure.account.key.ourlakeinwesteurope.dfs.core.windows.net", "«base86»==")',
    "%env MY_TOKEN=«any20»",
    "%env DB_PASSWORD «»",
    '"source": ["api_key=\\"«»\\"\\n"]',
    # Settings
    "db:\n  password: «»\n  port: 5432",
    "db:\n  password: «=letmein»  # for now",
    "password: '«=it''s-4-me»'",
    "password: >-\n  «»\nport: 1",
    "passphrase: «=purple monkey dishwasher»",
    "env:\n  - name: DB_PASSWORD\n    value: «»",
    "environment:\n  - POSTGRES_PASSWORD=«=example»",
    '[db]\npassword = "«»"',
    "[default]\naws_secret_access_key = «base40»",
    "[client]\npassword = «=sunshine»",
    '{"clientSecret": "«any32»"}',
    '{"password":"«=a\\"b-77x»"}',
    '{"auths": {"hub": {"auth": "«any40»"}}}',
    "export GITHUB_TOKEN=«any30»",
    "DB_PASSWORD=«=p@ss;w0rd&1»",
    "spring.datasource.password=«»",
    "<password>«»</password>",
    '<add key="ApiKey" value="«»" />',
    '<db user="a" password="«»"/>',
    "<name>fs.s3a.secret.key</name>\n<value>«base40»</value>",
    "machine example.org login ana password «»",
    "db.example.org:5432:sales:ana:«»",
    "requirepass «»",
    "//registry.npmjs.org/:_authToken=«any36»",
    "ENV API_KEY «»",
    "'password' => '«»',",
    'password <- "«»"',
    "user,password\nana,«»\nbo,«=dragon»",
    'Staff\nsep=;\nname;PWD\n"a\nb";«»\n\nc;«»',
    "user,password,note\nana,«»\nbo,«»,a,b\n  \ncy,«=dragon»,c",
    "**Password:** «»",
    "password\xa0= «»",
    "DB_PASSWORD=«=x8(Kq!2z»",
    "conf/app.yaml:3:  password: «=letmein»",
    # Addresses
    "postgresql://a:«»@db/sales",
    "postgresql+psycopg2://a:«=p%40ss-91»@db:5432/sales",
    "mongodb+srv://a:«=p@ss-w0rd»@cluster.example.org/db",
    "postgresql://postgres:«=hunter»@localhost",
    "jdbc:sqlserver://db;user=a;password=«»;encrypt=true",
    "jdbc:oracle:thin:scott/«»@db:1521/orcl",
    "ana:«»@tcp(db:3306)/sales",
    "jdbc:sqlserver://db;user=a;password={«»};encrypt=true",
    "Server=db;User ID=sa;Password=«any8» «any8»;",
    "Pwd=«={a;b-77x}»;Server=db",
    "https://lake.example.org/a.csv?sv=2024&sig=«any43»%3D",
    "https://example.org/?access_token=«any30»#top",
    "https://hooks.slack.com/services/T01/B01/«any24»",
    "0  postgresql://analyst:«=Tr0ub4»...",
    # Commands and headers
    "tool --password «»",
    "tool --api-key=«» --verbose",
    "PGPASSWORD=«» psql -h db",
    "mysql -u root -p«» sales",
    "curl -s -u ana:«» https://example.org",
    "sshpass -p '«»' ssh host",
    "curl -H 'X-Api-Key: «any32»' https://example.org",
    "Authorization: Basic «any24»==",
    "Cookie: theme=dark; sessionid=«any32»",
    "Set-Cookie: sid=«any32»; Path=/; HttpOnly",
    "CREATE USER ana WITH PASSWORD '«»';",
    "ALTER USER ana IDENTIFIED BY '«»';",
    "Login failed: user=ana, password=«», host=db",
    "The password is «»",
    # Keys and tokens
    PEM,
    '{"private_key": "' + PEM.replace("\n", "\\n") + '\\n"}',
    *(
        f"use {prefix}{rest} here"
        for prefix, rest in {
            "sk-proj-": "«any48»",
            "sk-ant-api03-": "«any95»",
            "ghp_": "«any36»",
            "github_pat_": "«any82»",
            "glpat-": "«any20»",
            "hf_": "«any34»",
            "xoxb-": "«any40»",
            "AKIA": "«upper16»",
            "AIza": "«any35»",
            "sk_live_": "«any24»",
            "dapi": "«hex32»",
            "eyJ": "«any20».eyJ«any40».«any43»",
        }.items()
    ),
]

HARMLESS = [
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    'id = "123e4567-e89b-12d3-a456-426614174000"',
    'key = "123e4567-e89b-12d3-a456-426614174000"',
    'cache_key = "9e107d9d372bb6826bd81d3542a419d6"',
    "customer_key: 9e107d9d372bb6826bd81d3542a419d6",
    'password_hash = "5f4dcc3b5aa765d61d8327deb882cf99"',
    'read_csv(path, dtype={"password": "category", "secret": "float64"})',
    'df.agg({"api_key": "nunique"})',
    "[{'token': 'COVID-19'}, {'token': 'sales_2024_q1'}]",
    '{"token": "0x' + "6B17" * 10 + '"}',
    'S3_KEY = "data/2024/part-00000-a1b2c3d4e5f6a7b8.parquet"',
    "key: 20240101T120000Z",
    'user, password = "ana", getpass()',
    'f"UID={user};PWD={dbPassword2};"',
    "max_tokens=512",
    "id,token_count,token\n1,512,the\n2,77,internationalization",
    'token = "the"',
    'pad_token="<pad>", eos_token="<|endoftext|>", unk_token="[UNK]"',
    'tokens = ["state-of-the-art", "password", "secret"]',
    'df.sort_values(key="price")',
    'key="sales_2023_q1_total"',
    'df[["user", "password", "email"]]',
    'df.select("password", "email")',
    'password = os.environ["X"]',
    'password = getpass("Password: ")',
    'password = input("Enter your password: ").strip()',
    "connect(user=user, password=password)",
    "connect(\n    password=db_password\n)",
    "    self.password = value",
    "def login(password: str, token: Optional[str] = None):",
    "password: ${DB_PASSWORD}",
    "password: {{ vault_password }}",
    'url = f"postgresql://{user}:{password}@{host}/db"',
    'dsn = "password=%s" % password',
    "postgresql://user:password@host/db",
    'api_key = "YOUR_API_KEY"',
    'api_key = "<your key>"',
    'api_key = "sk-xxxxxxxxxxxxxxxxxxxxxxxx"',
    'api_key = "OPENAI_API_KEY"',
    "password: ********",
    'password = ""',
    "password: null",
    "password_file: /run/secrets/db",
    "PWD=/home/ana/Project2",
    "Reset your password: click the link in the email.",
    "    password: The password to log in with.",
    "The password is incorrect.",
    '{"password": "Enter your password"}',
    "{'password': 1523, 'secret': 12}",
    "password: str, length 12",
    "first_pass = 'forward'",
    "qc_pass: true",
    "next_page_token = 'CAoQAA9x8Yz7AbCdEf12'",
    "http://localhost:8888/lab?user=ana@example.org",
    "git@github.com:org/repo.git",
    '<div id="sk-container-id-1" class="sk-toggleable__label-arrow">',
    "Authorization: Bearer $TOKEN",
    "mkdir -p data && mysql -u root -p sales",
]

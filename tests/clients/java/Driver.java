import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.net.URI;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Types;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** The JDBC driver against the server at the URL that is the only argument. */
public final class Driver {
    private Driver() {}

    public static void main(String[] arguments) throws Exception {
        URI uri = new URI(arguments[0]);
        String[] login = uri.getUserInfo().split(":");
        String url = "jdbc:postgresql://" + uri.getHost() + ":" + uri.getPort() + uri.getPath();
        try (Connection connection = DriverManager.getConnection(url, login[0], login[1]);
                Statement statement = connection.createStatement()) {
            statement.execute("""
                CREATE TYPE java_mood AS ENUM ('calm', 'tense');
                CREATE TABLE java_wards (id int PRIMARY KEY, name varchar(20) NOT NULL UNIQUE);
                CREATE TABLE java_visits (
                    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ward int REFERENCES java_wards,
                    cost numeric(8, 2) DEFAULT 0, day date, at timestamptz, token uuid, scan bytea,
                    pulses int[], mood java_mood);
                COMMENT ON COLUMN java_visits.cost IS 'In euros'""");
            batchesAndCopy(connection, statement);
            values(connection);
            transactions(connection, statement);
            metadata(connection.getMetaData());
            statement.setQueryTimeout(1);
            check("57014", sqlState(statement, "SELECT pg_sleep(60)"));
            check(true, connection.isValid(10));
        }
    }

    private static void batchesAndCopy(Connection connection, Statement statement) throws Exception {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO java_wards VALUES (?, ?)")) {
            for (int id = 0; id < 300; id++) {
                insert.setInt(1, id);
                insert.setString(2, "ward " + id);
                insert.addBatch();
            }
            check(300, Arrays.stream(insert.executeBatch()).sum());
        }
        CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
        check(1L, copy.copyIn("COPY java_wards FROM STDIN (FORMAT csv)", new StringReader("300,\"a,b\"\n")));
        StringWriter copied = new StringWriter();
        copy.copyOut("COPY (SELECT * FROM java_wards WHERE id = 300) TO STDOUT", copied);
        check("300\ta,b\n", copied.toString());
        check("23505", sqlState(statement, "INSERT INTO java_wards VALUES (1, 'again')"));
    }

    /** From the fifth run on, the driver names its statement and asks for binary values. */
    private static void values(Connection connection) throws SQLException {
        String sql = "INSERT INTO java_visits (ward, cost, day, at, token, scan, pulses, mood)"
            + " VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        try (PreparedStatement insert = connection.prepareStatement(sql, Statement.RETURN_GENERATED_KEYS)) {
            for (long run = 1; run <= 8; run++) {
                Object[] values = {
                    7, new BigDecimal("1234.50"), LocalDate.of(2024, 2, 29),
                    OffsetDateTime.parse("2024-03-31T01:30:00.000123Z"), new UUID(run, -1), new byte[] {0, -1},
                };
                for (int i = 0; i < values.length; i++) {
                    insert.setObject(i + 1, values[i]);
                }
                insert.setArray(7, connection.createArrayOf("int4", new Integer[] {60, null}));
                insert.setObject(8, "tense", Types.OTHER);
                check(1, insert.executeUpdate());
                ResultSet row = insert.getGeneratedKeys();
                row.next();
                check(run, row.getLong("id"));
                for (int i = 0; i < values.length; i++) {
                    boolean isBytes = values[i] instanceof byte[];
                    check(values[i], isBytes ? row.getBytes(i + 2) : row.getObject(i + 2, values[i].getClass()));
                }
                check(new Integer[] {60, null}, row.getArray("pulses").getArray());
                check("tense", row.getObject("mood"));
                check(8, row.getMetaData().getPrecision(3));
                check("java_mood", row.getMetaData().getColumnTypeName(9));
            }
        }
    }

    private static void transactions(Connection connection, Statement statement) throws SQLException {
        connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        check(Connection.TRANSACTION_REPEATABLE_READ, connection.getTransactionIsolation());
        connection.setAutoCommit(false);
        Savepoint savepoint = connection.setSavepoint();
        check("23503", sqlState(statement, "DELETE FROM java_wards"));
        connection.rollback(savepoint);
        statement.setFetchSize(50);
        check(301, columns(statement.executeQuery("SELECT id FROM java_wards"), "id").size());
        connection.commit();
        connection.setAutoCommit(true);
        check("public", connection.getSchema());
    }

    private static void metadata(DatabaseMetaData about) throws SQLException {
        check(15, about.getDatabaseMajorVersion());
        check(List.of("java_visits", "java_wards"),
            columns(about.getTables(null, "public", "java%", new String[] {"TABLE"}), "TABLE_NAME"));
        check(List.of("cost numeric 8 0 In euros"),
            columns(about.getColumns(null, "public", "java_visits", "cost"),
                "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "COLUMN_DEF", "REMARKS"));
        check(List.of("id java_wards_pkey"),
            columns(about.getPrimaryKeys(null, "public", "java_wards"), "COLUMN_NAME", "PK_NAME"));
        check(List.of("ward java_wards id"),
            columns(about.getImportedKeys(null, "public", "java_visits"),
                "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME"));
        check(List.of("java_wards_name_key name", "java_wards_pkey id"),
            columns(about.getIndexInfo(null, "public", "java_wards", true, true), "INDEX_NAME", "COLUMN_NAME"));
        check(true, columns(about.getSchemas(), "TABLE_SCHEM").contains("public"));
        check(true, columns(about.getTypeInfo(), "TYPE_NAME").contains("timestamptz"));
    }

    private static List<String> columns(ResultSet rows, String... names) throws SQLException {
        List<String> lines = new ArrayList<>();
        while (rows.next()) {
            StringJoiner line = new StringJoiner(" ");
            for (String name : names) {
                line.add(rows.getString(name));
            }
            lines.add(line.toString());
        }
        return lines;
    }

    private static String sqlState(Statement statement, String sql) {
        try {
            statement.execute(sql);
            return "no error";
        } catch (SQLException error) {
            return error.getSQLState();
        }
    }

    private static void check(Object expected, Object actual) {
        if (!Objects.deepEquals(expected, actual)) {
            throw new AssertionError("expected " + expected + " but got " + actual);
        }
    }
}

-- A small, made-up clinic.
CREATE TABLE patients (
    id   integer PRIMARY KEY,
    code text NOT NULL UNIQUE,
    born date NOT NULL
);

CREATE TABLE visits (
    id      integer PRIMARY KEY,
    patient integer NOT NULL,
    ward    text NOT NULL,
    day     date NOT NULL,
    cost    numeric(8, 2) NOT NULL
);

CREATE INDEX visits_by_patient ON visits (patient);

INSERT INTO patients VALUES
    (1, 'P-0412', '1954-03-09'),
    (2, 'P-0977', '1988-11-23'),
    (3, 'P-1306', '1971-06-30'),
    (4, 'P-2051', '2003-01-17'),
    (5, 'P-2648', '1946-09-02');

COPY visits FROM STDIN WITH (FORMAT csv);
1,1,cardiology,2025-01-06,420.00
2,3,oncology,2025-01-08,1310.50
3,2,maternity,2025-01-15,260.00
4,3,oncology,2025-01-29,1275.00
5,5,cardiology,2025-02-03,615.25
6,4,orthopaedics,2025-02-11,890.00
7,1,cardiology,2025-02-17,180.00
8,5,oncology,2025-03-04,1490.75
9,2,maternity,2025-03-12,260.00
10,5,orthopaedics,2025-03-20,340.00
\.
